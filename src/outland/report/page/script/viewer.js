// One item in full, over the page of a review.

import { isTyping } from "./boxes.js";
import { paintLabels } from "./labels.js";
import { focusOn, isAtRest } from "./moving.js";
import { all, facts, on, one } from "./page.js";
import { fetchMain, inTurn } from "./requests.js";

let viewed = null; // the item's box on the page, if it has one

export function view(address, box = null) {
  return inTurn(async () => {
    const dialog = one("#viewer");
    one("div", dialog).replaceChildren(one("section", await fetchMain(address)));
    viewed = box;
    for (const button of all("[data-step]")) button.hidden = !box;
    paintLabels();
    if (!dialog.open) dialog.showModal();
    (one("[data-box]", dialog) ?? one("[data-close]")).focus();
  });
}

function viewBox(box) {
  const { row, sheet } = box?.dataset ?? {};
  if (row) view(`item?row=${row}${sheet === "audit" ? "&blind" : ""}`, box);
}

function viewNext(step) {
  const boxes = all("main [data-box=label]");
  if (viewed) viewBox(boxes[boxes.indexOf(viewed) + step]);
}

on("click", ".item .content", (content) => {
  const box = one("[data-box=label]", content.closest(".item"));
  if (!facts.live) box?.focus();
  else if (getSelection().isCollapsed) viewBox(box);
});

on("keydown", "main .item [data-box]", (box, event) => {
  if (facts.live && event.key === "Enter" && event.shiftKey) viewBox(box);
});

on("keydown", "#viewer", (_, event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || isTyping() || !isAtRest(event.target)) return;
  event.preventDefault();
  viewNext(step);
});

on("click", "[data-step]", (button) => viewNext(Number(button.dataset.step)));
on("click", "#viewer", (dialog, { target }) => {
  if (target === dialog || target.matches("[data-close]")) dialog.close();
});

one("#viewer")?.addEventListener("close", () => viewed && focusOn(viewed));
