// One question at a time, answered with one key.

import { onName } from "./boxes.js";
import { act, server } from "./live.js";
import { all, on, one } from "./page.js";

let isAnswering = false;

/** A second key must not answer a question that has not been seen yet. */
async function once(work) {
  if (isAnswering) return;
  isAnswering = true;
  await work();
  isAnswering = false;
  scrollTo(0, 0);
}

function answer(label) {
  const labels = { [one("#question").dataset.row]: label };
  once(() => act("corrections", { labels }, `Your last answer, “${label}”, is saved.`));
}

onName("answer", answer);
on("click", "[data-answer]", (choice) => answer(choice.dataset.answer));
on("click", "[data-round]", () => once(() => act("round", {}, "")));

on("keydown", "body", (_, event) => {
  const { target, repeat, ctrlKey, metaKey, altKey, defaultPrevented } = event;
  const key = event.key.toLowerCase();
  if (repeat || ctrlKey || metaKey || altKey || defaultPrevented || one("dialog[open]")) return;
  if (key === "escape" && target.dataset.box === "answer") target.blur();
  if (target.matches("input, select") || (key === "enter" && target.matches("a, button"))) return;
  if (key === "z" && one("#question, #changes") && !one("#undo").hidden) once(server.undo);
  const control = all("[data-key]").find((each) => each.dataset.key.toLowerCase() === key);
  // Where classes are numbers, the choices have letters, and a digit begins the answer itself.
  if (!control && /^\d$/.test(key) && one("[data-key=a]")) one("[data-box=answer]").focus();
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});
