// The list of names under the box that is being typed in.

import { all, one } from "./page.js";
import { namesHolding } from "./spelling.js";

const MOST_SUGGESTIONS = 8;
const menu = one("#suggestions");
let owner = null;

export function suggest(box, names, text) {
  const options = namesHolding(text, names).slice(0, MOST_SUGGESTIONS).map(asOption);
  closeSuggestions();
  if (!options.length) return;
  // Outside an open dialog nothing can be clicked.
  (box.closest("dialog") ?? document.body).append(menu);
  menu.replaceChildren(...options);
  menu.hidden = false;
  owner = box;
  owner.ariaExpanded = "true";
  placeMenu();
}

function asOption(name, index) {
  const option = document.createElement("li");
  return Object.assign(option, { id: `option-${index}`, role: "option", textContent: name });
}

function placeMenu() {
  if (!owner) return;
  const { left, top, bottom, width } = owner.getBoundingClientRect();
  menu.style.minWidth = `${width}px`;
  const fitsBelow = bottom + menu.offsetHeight + one("#bar").offsetHeight < innerHeight;
  menu.style.top = `${fitsBelow ? bottom + 2 : top - menu.offsetHeight - 2}px`;
  menu.style.left = `${Math.max(0, Math.min(left, innerWidth - menu.offsetWidth - 16))}px`;
}

export function closeSuggestions() {
  menu.hidden = true;
  owner?.setAttribute("aria-expanded", "false");
  owner?.removeAttribute("aria-activedescendant");
  owner = null;
}

export function isSuggesting() {
  return owner !== null;
}

/** Marks the next or the previous name, and returns it. */
export function stepSuggestion(step) {
  const options = all("li", menu);
  const marked = options.findIndex((option) => option.ariaSelected === "true");
  const next = options.at((marked < 0 && step < 0 ? -1 : marked + step) % options.length);
  for (const option of options) option.ariaSelected = String(option === next);
  owner.setAttribute("aria-activedescendant", next.id);
  return next.textContent;
}

menu.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
addEventListener("scroll", placeMenu, true);
addEventListener("resize", placeMenu);
