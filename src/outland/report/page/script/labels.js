// What has been typed into this page, over what the run had when the page was drawn.

import { all, facts } from "./page.js";
import { CANNOT_TELL, UNKNOWN } from "./spelling.js";

// From an item's row, or a group's number, to a name. An empty one was cleared on purpose.
export const typed = { corrections: new Map(), audit: new Map(), groups: new Map() };

export const LABEL_BOXES = "[data-box=label], [data-box=group]";

export function sheetOf(box) {
  return box.dataset.sheet ?? "groups";
}

/** `changes` has, for some sheets, pairs of a row and a name; null forgets what was typed. */
export function applyChanges(changes) {
  for (const [sheet, pairs] of Object.entries(changes)) {
    for (const [row, name] of pairs) {
      if (name === null) typed[sheet].delete(row);
      else typed[sheet].set(row, name);
    }
  }
}

/** An item can stand in several places. */
export function paintLabels(except) {
  for (const box of all(LABEL_BOXES)) {
    const name = typed[sheetOf(box)].get(box.dataset.row);
    box.classList.toggle("typed", Boolean(name));
    if (box === except || box.value === (name ?? box.defaultValue)) continue;
    box.value = name ?? box.defaultValue;
    if (box === document.activeElement) box.select();
  }
}

/** A member that was given a label of its own, or was cleared, stays as it is. */
export function groupChanges(box, name) {
  const before = typed.groups.get(box.dataset.row);
  const rows = all("[data-box=label]", box.closest(".group")).map((each) => each.dataset.row);
  const followers = rows.filter((row) => typed.corrections.get(row) === before);
  return {
    groups: [[box.dataset.row, name || null]],
    corrections: followers.map((row) => [row, name || null]),
  };
}

/** Those typed last come first. */
export function namesInUse() {
  const own = [...typed.corrections.values(), ...typed.audit.values()].reverse();
  const audited = all("[data-sheet=audit]").map((box) => box.defaultValue);
  const names = new Set([...own, ...facts.names, ...audited, UNKNOWN]);
  return [...names].filter((name) => name && name !== CANNOT_TELL);
}
