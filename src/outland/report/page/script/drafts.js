// The keeper of report.html. What is typed stays in the browser's storage until it is downloaded.

import { enterAtOnce, isTyping } from "./boxes.js";
import { applyChanges, paintLabels, typed } from "./labels.js";
import { setTabStop } from "./moving.js";
import { all, counted, facts, one, say } from "./page.js";

const STORAGE_KEY = `outland ${facts.id}`;
const undoSteps = [];
let isStored = true;

/** The sheet as a download has it, from row to label. */
export function wholeSheet(sheet) {
  return new Map([
    ...(sheet === "corrections" ? Object.entries(facts.earlier) : []),
    ...typed[sheet],
  ]);
}

function storeDraft() {
  const rows = [...typed.corrections.keys(), ...typed.audit.keys()];
  const draft = {
    sheets: Object.fromEntries(Object.entries(typed).map(([sheet, names]) => [sheet, [...names]])),
    cells: Object.fromEntries(rows.map((row) => [row, facts.cells[row]])),
    earlier: Object.fromEntries(rows.map((row) => [row, facts.earlier[row]])),
  };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(draft));
    isStored = true;
  } catch {
    isStored = false; // as in a notebook's frame
  }
}

/** The run may have taken answers since, and those have the last word. */
function restoreDraft() {
  let draft;
  try {
    draft = JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {
    return;
  }
  if (!draft) return;
  Object.assign(facts.cells, draft.cells);
  const { corrections, audit, groups } = draft.sheets;
  typed.audit = new Map(audit);
  typed.corrections = new Map(
    corrections.filter(([row]) => draft.earlier[row] === facts.earlier[row]),
  );
  const holds = ([number, name]) =>
    all(`#group-${number} [data-box=label]`).some(
      (box) => typed.corrections.get(box.dataset.row) === name,
    );
  typed.groups = new Map(groups.filter(holds));
}

function listNames() {
  const counts = new Map();
  for (const name of wholeSheet("corrections").values()) {
    if (name) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const lines = [...counts.keys()].sort().map((name) => {
    const line = one("#used template").content.cloneNode(true);
    Object.assign(one("input", line), { defaultValue: name, ariaLabel: `Rename ${name}` });
    one("small", line).textContent = counted(counts.get(name), "item");
    return line;
  });
  const focused = one("#used :focus")?.defaultValue;
  one("#used ul").replaceChildren(...lines);
  one("#used").hidden = !lines.length;
  setTabStop(one("#used ul"));
  const boxes = all("#used li input");
  if (focused) (boxes.find((box) => box.defaultValue === focused) ?? boxes[0])?.focus();
}

function showDraft() {
  paintLabels(isTyping() && document.activeElement);
  listNames();
  const changed = [...typed.corrections].filter(
    ([row, name]) => name !== (facts.earlier[row] ?? ""),
  );
  const counts = {
    corrections: changed.length,
    audit: [...typed.audit.values()].filter(Boolean).length,
  };
  for (const button of all("[data-download]")) button.hidden = !counts[button.dataset.download];
  const parts = [
    counts.corrections && `${counted(counts.corrections, "item")} changed`,
    counts.audit && `${counts.audit} audited`,
  ].filter(Boolean);
  say(parts.join(", ") + (parts.length && !isStored ? "; download before a reload" : ""));
  one("#undo").hidden = !undoSteps.length;
}

function keepDraft(changes) {
  applyChanges(changes);
  storeDraft();
  showDraft();
  return true;
}

export const drafts = {
  start() {
    restoreDraft();
    showDraft();
    addEventListener("pagehide", enterAtOnce);
    addEventListener("storage", ({ key }) => {
      if (key !== STORAGE_KEY) return;
      restoreDraft();
      showDraft();
    });
  },

  change(changes) {
    const before = ([sheet, pairs]) => [
      sheet,
      pairs.map(([row]) => [row, typed[sheet].get(row) ?? null]),
    ];
    undoSteps.push(Object.fromEntries(Object.entries(changes).map(before)));
    return keepDraft(changes);
  },

  undo() {
    keepDraft(undoSteps.pop());
  },

  rename(old, name) {
    const renamed = (names, to) =>
      [...names].filter(([, each]) => each === old).map(([row]) => [row, to]);
    drafts.change({
      corrections: renamed(wholeSheet("corrections"), name),
      audit: name ? renamed(typed.audit, name) : [],
      groups: renamed(typed.groups, name || null),
    });
  },
};
