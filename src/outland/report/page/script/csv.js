// Sheets of labels, with the columns item, label and key.

/** As in outland.data.cells: a spreadsheet must not run a label as a formula. */
function escapeFormula(text) {
  return /^'*[=+\-@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text) ? `'${text}` : text;
}

function unescapeFormula(text) {
  return /^'+[=+\-@\t\r]/.test(text) ? text.slice(1) : text;
}

function quote(text) {
  return /[",;|\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Each entry's item is given as the file holds it. */
export function sheetFile(entries) {
  const lines = entries.map(
    ({ item, label, key }) => `${quote(item)},${quote(escapeFormula(label))},${key}\n`,
  );
  // In a file name, a lone surrogate stands for a byte that is not UTF-8.
  const parts = `item,label,key\n${lines.join("")}`
    .split(/([\udc80-\udcff])/u)
    .map((part, index) => (index % 2 ? Uint8Array.of(part.charCodeAt(0) & 255) : part));
  return new Blob(parts, { type: "text/csv" });
}

function splitCells(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(
    `(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`,
    "gy",
  );
  const lines = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    lines.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== separator) lines.push([]);
  }
  return lines;
}

/** The entries that have a label. */
export function readSheet(text) {
  const [header, ...lines] = splitCells(text);
  const [item, label, key] = ["item", "label", "key"].map((name) =>
    header.findIndex((cell) => cell.trim().toLowerCase() === name),
  );
  if (item < 0 || label < 0) {
    throw new Error("its first line must name the columns item and label; save it as CSV UTF-8");
  }
  const entries = lines.map((cells) => ({
    item: escapeFormula(unescapeFormula(cells[item] ?? "")),
    label: unescapeFormula(cells[label] ?? "").trim(),
    key: cells[key]?.trim().toLowerCase() ?? "",
  }));
  if (entries.some((entry) => (entry.label + (entry.key ? "" : entry.item)).includes("\ufffd"))) {
    throw new Error("it is not in UTF-8; save it as CSV UTF-8");
  }
  if (entries.some((entry) => !/^(k[0-9a-f]{16})?$/.test(entry.key))) {
    throw new Error("its column key is not as Outland wrote it");
  }
  return entries.filter((entry) => entry.label);
}
