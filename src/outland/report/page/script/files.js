// The report's sheets as files: downloading them, and loading them back.

import { readSheet, sheetFile } from "./csv.js";
import { drafts, wholeSheet } from "./drafts.js";
import { namesInUse } from "./labels.js";
import { jumpTo } from "./moving.js";
import { all, counted, facts, on, one, say } from "./page.js";
import { CANNOT_TELL, folded } from "./spelling.js";

on("click", "[data-download]", ({ dataset: { download: sheet } }) => {
  // An answer that the run has, and that was cleared here, must be taken back in words.
  const cleared = (row) => (sheet === "corrections" && row in facts.earlier ? CANNOT_TELL : "");
  const entries = [...wholeSheet(sheet)].map(([row, label]) => {
    const [item, key] = facts.cells[row];
    return { item, key, label: label || cleared(row) };
  });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(sheetFile(entries.filter((entry) => entry.label)));
  link.download = `${sheet}.csv`;
  link.click();
  jumpTo("#next");
});

/** An item that the page lacks is added to its cells, so that the next download has it too. */
function rowFinder() {
  const rows = new Map();
  for (const [row, [item, key]] of Object.entries(facts.cells)) {
    for (const known of [`${key} `, ` ${item}`, `${key} ${item}`]) rows.set(known, row);
  }
  // Two items with the same content share a key, and each of them keeps a line of its own.
  const taken = new Set();
  return ({ item, key }) => {
    const byKey = key && !taken.has(rows.get(`${key} `)) ? rows.get(`${key} `) : undefined;
    const row = rows.get(`${key} ${item}`) ?? byKey ?? `${key} ${item}`;
    taken.add(row);
    facts.cells[row] ??= [item, key];
    return row;
  };
}

/** A group has the name that most of its members are given. */
function groupNames(labels) {
  return all("[data-box=group]").flatMap((box) => {
    const names = all("[data-box=label]", box.closest(".group")).map((each) =>
      labels.get(each.dataset.row),
    );
    const name = names.find(
      (each) => each && 2 * names.filter((other) => other === each).length > names.length,
    );
    return name ? [[box.dataset.row, name]] : [];
  });
}

function loadSheet(sheet, text) {
  const [rowOf, names, labels] = [rowFinder(), namesInUse(), new Map()];
  const spelled = new Map();
  for (const entry of readSheet(text)) {
    if (!spelled.has(entry.label)) {
      spelled.set(entry.label, folded(entry.label, names));
      if (!names.includes(spelled.get(entry.label))) names.push(entry.label);
    }
    labels.set(rowOf(entry), spelled.get(entry.label));
  }
  drafts.change({
    [sheet]: [...labels],
    groups: sheet === "corrections" ? groupNames(labels) : [],
  });
  const shown = new Set(all(`[data-sheet=${sheet}]`).map((box) => box.dataset.row));
  const others = [...labels.keys()].filter((row) => !shown.has(row)).length;
  say(
    `Loaded ${counted(labels.size, "label")}${others ? `, ${others} of them for items not shown` : ""}.`,
  );
}

on("click", "[data-load]", (button) => one(`[data-file=${button.dataset.load}]`).click());

on("change", "[data-file]", async (chooser) => {
  const [file] = chooser.files;
  try {
    if (file) loadSheet(chooser.dataset.file, await file.text());
  } catch (error) {
    say(`${file.name} was not loaded: ${error.message}.`, true);
  }
  chooser.value = "";
});
