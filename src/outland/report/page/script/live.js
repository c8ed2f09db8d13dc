// The keeper of a review. A change shows only once the server has it on disk.

import { isTyping } from "./boxes.js";
import { applyChanges, paintLabels, typed } from "./labels.js";
import { counted, draw, facts, on, onDraw, one, say } from "./page.js";
import { isPicking } from "./picking.js";
import { call, fetchMain, inTurn, isWaiting } from "./requests.js";

const SECONDS_BETWEEN_LOOKS = 2;

async function redraw() {
  const address = new URL(location);
  address.searchParams.delete("at");
  document.body.classList.add("busy");
  try {
    const main = await fetchMain(address);
    for (const names of Object.values(typed)) names.clear();
    history.replaceState(null, "", address);
    draw(main);
  } finally {
    document.body.classList.remove("busy");
  }
}

async function post(address, body) {
  const { before, version } = await call(address, body);
  if (before === facts.version) facts.version = version; // else another tab has been at work
}

/** For a change that the whole page follows. */
export async function act(address, body, message) {
  const isSaved = await inTurn(async () => {
    await post(address, body);
    say(message);
  }, "Not saved. ");
  return isSaved && inTurn(redraw);
}

function described(pairs) {
  const names = [...new Set(pairs.map(([, name]) => name))];
  const what = names.length > 1 ? "labelled" : names[0] ? `as ${names[0]}` : "cleared";
  return `Saved: ${counted(pairs.length, "item")} ${what}.`;
}

async function sendChanges(changes) {
  const sheet = changes.audit ? "audit" : "corrections";
  const drawnWith = (row) => one(`[data-box=label][data-row="${row}"]`).defaultValue;
  const pairs = changes[sheet].map(([row, name]) => [row, name ?? drawnWith(row)]);
  await post(sheet, { labels: Object.fromEntries(pairs) });
  applyChanges(changes);
  paintLabels(isTyping() && document.activeElement);
  say(described(pairs));
  // The page holds still while it is being worked on.
  if (sheet === "corrections") one("#undo").hidden = one("#update").hidden = false;
}

async function look() {
  const { version, isBehind, fault } = await call("state");
  one("#files").textContent = isBehind
    ? "Labels and model follow when you pause"
    : "The run's files are up to date";
  if (fault) say(`Your answers are saved, but the run's other files are not: ${fault}`, true);
  if (version === facts.version) return;
  if (isTyping() || isPicking() || one("dialog[open]")) return;
  await redraw();
  say("This page has followed a change in another tab.");
}

export const server = {
  start() {
    const lookIfIdle = () => !(document.hidden || isWaiting()) && inTurn(look);
    setInterval(lookIfIdle, 1000 * SECONDS_BETWEEN_LOOKS);
    document.addEventListener("visibilitychange", lookIfIdle);
    on("click", "#update", () => inTurn(redraw));
    on("click", "[data-undo]", (button) => server.undo(Number(button.dataset.undo)));
    on("click", "[data-restore]", ({ dataset }) =>
      act("restore", { edit: Number(dataset.restore) }, "Restored."),
    );
    on("change", "form select", (select) => select.form.submit());
    onDraw(() => {
      one("#undo").hidden = !facts.canUndo || Boolean(one("#audit"));
      one("#update").hidden = true;
    });
  },

  change: (changes) => inTurn(() => sendChanges(changes), "Not saved. "),
  rename: (old, name) => act("rename", { old, new: name }, `Saved: ${old} is now ${name}.`),
  labelList: (label, at) =>
    act(`list${location.search}`, { label, at }, `Saved: the whole list as ${label}.`),

  async undo(step = null) {
    await inTurn(() => {}); // for the version that the changes under way will bring
    return act(
      "undo",
      { version: facts.version, step },
      "Undone. The history, under Names, can restore it.",
    );
  },
};
