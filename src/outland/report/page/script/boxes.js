// Typing a name. As in a spreadsheet, typing replaces what a box holds, and Enter keeps it.

import { namesInUse } from "./labels.js";
import { focusOn } from "./moving.js";
import { all, ask, on } from "./page.js";
import { CANNOT_TELL, folded, nearMiss } from "./spelling.js";
import { closeSuggestions, isSuggesting, stepSuggestion, suggest } from "./suggestions.js";

const takers = {};
const STAYING = ["label", "group"]; // these kinds keep a name also when the focus leaves
let untyped = null; // what the focused box held, once it has been typed in
let held = ""; // just before each key

/** `take(name, box)` is called with each name that is entered in a box of this kind. */
export function onName(kind, take) {
  takers[kind] = take;
}

export function isTyping() {
  return untyped !== null;
}

function offered(box) {
  return [...new Set([box.dataset.suggested, ...namesInUse()])].filter(Boolean);
}

function stopTyping() {
  const before = untyped;
  untyped = null;
  closeSuggestions();
  return before;
}

/** The name that was meant, or null if the person thinks better of it. */
async function meant(text, box) {
  const own = box.dataset.box === "rename" ? box.defaultValue : null;
  const names = namesInUse().filter((each) => each !== own);
  const name = folded(text, [...names, CANNOT_TELL]);
  const near = name && name !== CANNOT_TELL && !names.includes(name) && nearMiss(name, names);
  if (!near) return name;
  const isSlip = await ask(`Did you mean “${near}”?`, `Yes, ${near}`, `No, ${name} is a new name`);
  return isSlip === null ? null : isSlip ? near : name;
}

/** Resolves to false if nothing came of it. The name is taken in the background. */
async function enter(box) {
  const before = stopTyping();
  if (before === null) return true;
  const name = await meant(box.value.trim().replace(/\s+/g, " "), box);
  box.value = before; // it shows the name only once that has been kept
  if (name !== null && name !== before) takers[box.dataset.box](name, box);
  return name !== null;
}

async function enterAndGoOn(box) {
  const kind = box.dataset.box;
  const isEntered = await enter(box);
  const boxes = all(`main [data-box=${kind}]`).filter((each) => each.checkVisibility());
  const next =
    isEntered && STAYING.includes(kind) && boxes.includes(box) && boxes[boxes.indexOf(box) + 1];
  if (next) focusOn(next);
  else if (box === document.activeElement) box.select();
}

function fill(box, text) {
  untyped ??= box.value;
  box.value = text;
}

/** For a page that is about to go: there is no time for questions. */
export function enterAtOnce() {
  const box = document.activeElement;
  if (isTyping() && STAYING.includes(box.dataset.box)) {
    stopTyping();
    takers[box.dataset.box](folded(box.value.trim(), namesInUse()), box);
  }
}

on("focusin", "[data-box]", (box) => {
  if (!isTyping()) box.select();
});

on("mousedown", "[data-box]", (box, event) => {
  if (box === document.activeElement && (isTyping() || isSuggesting())) return;
  event.preventDefault(); // only a second click puts the caret into the old name
  box.focus();
  box.select();
  suggest(box, offered(box), "");
});

on("beforeinput", "[data-box]", (box) => {
  held = box.value;
});

on("input", "[data-box]", (box) => {
  untyped ??= held;
  suggest(box, offered(box), box.value);
});

on("keydown", "[data-box]", (box, event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (event.key === "Enter" && !event.shiftKey) {
    enterAndGoOn(box);
  } else if (event.key === "Escape" && (isTyping() || isSuggesting())) {
    box.value = stopTyping() ?? box.value;
    box.select();
  } else if (step && isSuggesting()) {
    fill(box, stepSuggestion(step));
  } else if (step && !box.closest("[data-roving]")) {
    suggest(box, offered(box), "");
  } else {
    return;
  }
  event.preventDefault();
});

on("click", "#suggestions li", (option) => {
  fill(document.activeElement, option.textContent);
  enter(document.activeElement);
});

on("focusout", "[data-box]", (box) => {
  if (box === document.activeElement) return; // only the window has lost the focus
  if (STAYING.includes(box.dataset.box)) enter(box);
  else box.value = stopTyping() ?? box.value;
});
