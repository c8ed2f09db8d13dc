// Tab stops once at each list of links or of items, and the arrow keys move within it.

import { all, on, onDraw, one } from "./page.js";

const STOPS = "a, button, [data-box]";
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function setTabStop(list, chosen) {
  const stops = all(STOPS, list);
  const stop = chosen ?? one("[aria-current]", list) ?? stops[0];
  for (const each of stops) each.tabIndex = each === stop ? 0 : -1;
}

export function focusOn(element) {
  element.focus({ preventScroll: true });
  const around = element.dataset.box === "group" ? "article" : ".item";
  (element.closest(around) ?? element).scrollIntoView({ block: "nearest" });
  element.scrollIntoView({ block: "nearest" });
}

function neighbour(from, stops, [across, down]) {
  if (across) return stops[stops.indexOf(from) + across];
  const here = from.getBoundingClientRect();
  const distance = (stop) => {
    const { left, top } = stop.getBoundingClientRect();
    const ahead = (top - here.top) * down;
    return ahead > here.height / 2 ? ahead + 2 * Math.abs(left - here.left) : Infinity;
  };
  return stops
    .filter((stop) => distance(stop) < Infinity)
    .sort((a, b) => distance(a) - distance(b))[0];
}

/** In a box, the arrows are the text's own once part of it is being edited. */
export function isAtRest(element) {
  return (
    !element.dataset.box || element.selectionEnd - element.selectionStart === element.value.length
  );
}

on("keydown", "[data-roving]", (list, event) => {
  const direction = DIRECTIONS[event.key];
  const isPlain = !(event.altKey || event.metaKey || event.shiftKey);
  if (!direction || !isPlain || event.target.ariaExpanded === "true" || !isAtRest(event.target))
    return;
  event.preventDefault();
  const next = neighbour(event.target, all(STOPS, list), direction);
  if (next) focusOn(next);
});

on("focusin", "[data-roving]", (list, { target }) => {
  if (target.matches(STOPS)) setTabStop(list, target);
});

onDraw(() => {
  for (const list of all("[data-roving]")) setTabStop(list);
});

/** By script, since in a notebook's frame such a link would load the notebook. */
export function jumpTo(address) {
  const part = document.getElementById(address.slice(1));
  if (!part) return false;
  const details = one("details", part);
  if (details) details.open = true;
  part.scrollIntoView();
  part.tabIndex = -1;
  (one("[data-box=group]", part) ?? part).focus({ preventScroll: true });
  return true;
}

on("click", "a[href^='#']", (link, event) => {
  event.preventDefault();
  jumpTo(link.getAttribute("href"));
});
