"use strict";

// `cells` holds each row's item and key as a CSV file does; `earlier` holds this run's corrections.
const { cells, earlier } = JSON.parse(document.getElementById("items").textContent);
// For each file to download, from a row to the label typed for it.
const sheets = { corrections: new Map(), audit: new Map() };
const unsaved = new Set();

function setLabel(sheet, row, label, typedIn) {
  if (label) sheets[sheet].set(row, label);
  else sheets[sheet].delete(row);
  // An item can stand in several places.
  for (const box of document.querySelectorAll(`input[data-sheet=${sheet}][data-row="${row}"]`)) {
    if (box !== typedIn) box.value = label;
  }
  const count = sheets[sheet].size;
  const bar = document.querySelector(`aside [data-sheet=${sheet}]`);
  bar.hidden = !count;
  bar.querySelector("b").textContent = count === 1 ? "1 item" : `${count} items`;
  if (count) unsaved.add(sheet);
  else unsaved.delete(sheet);
}

// An item that was given a label of its own keeps it.
const ownLabels = new Set();

function nameGroup(group, name) {
  for (const { dataset } of group.querySelectorAll("input[data-row]")) {
    if (!ownLabels.has(dataset.row)) setLabel("corrections", dataset.row, name);
  }
}

document.addEventListener("input", ({ target: box }) => {
  const label = box.value.trim();
  const { sheet, row } = box.dataset;
  if (!sheet) return nameGroup(box.closest(".group"), label);
  if (sheet === "corrections") ownLabels[label ? "add" : "delete"](row);
  setLabel(sheet, row, label, box);
});

// As in outland.data.cells: a spreadsheet must not run a label as a formula.
function escapeFormula(text) {
  return /^'*[=+\-@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text) ? `'${text}` : text;
}

function quote(text) {
  return /[",;|\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// In a file name, a lone surrogate stands for a byte that is not UTF-8.
function blobParts(text) {
  return text
    .split(/([\udc80-\udcff])/u)
    .map((part, index) => (index % 2 ? Uint8Array.of(part.charCodeAt(0) & 255) : part));
}

function download(sheet) {
  const labels = new Map(sheet === "corrections" ? earlier : []);
  for (const [row, label] of sheets[sheet]) labels.set(Number(row), label);
  const lines = [...labels].map(([row, label]) => {
    const [item, key] = cells[row];
    return `${quote(item)},${quote(escapeFormula(label))},${key}\n`;
  });
  const file = new Blob(blobParts(`item,label,key\n${lines.join("")}`), { type: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${sheet}.csv`;
  link.click();
  unsaved.delete(sheet);
}

for (const bar of document.querySelectorAll("aside [data-sheet]")) {
  bar.querySelector("button").addEventListener("click", () => download(bar.dataset.sheet));
}

// Some browsers refill the boxes on a reload, without the events that record their labels.
for (const box of document.querySelectorAll("input")) box.autocomplete = "off";

window.addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});
