// Keeps one class from getting several names.

export const UNKNOWN = "unknown";
export const CANNOT_TELL = "can't tell";

/** As in outland.data.labels: names that differ only so are the same. */
function loosely(name) {
  const words = name
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll("’", "'")
    .split(/[\s_]+/);
  const plain = words.filter(Boolean).join(" ").replace(/\.$/, "");
  return plain.replace(/^(-?)0*(\d+)(\.0+)?$/, "$1$2");
}

/** The name in use that was meant, or else the text as it is. */
export function folded(text, names) {
  const key = loosely(text);
  const alike = names.filter((name) => loosely(name) === key);
  return alike.length === 1 ? alike[0] : text;
}

/** Those that begin with the text come first. */
export function namesHolding(text, names) {
  const key = loosely(text);
  const places = names.map((name) => [name, loosely(name).indexOf(key)]);
  const found = places.filter(([, place]) => place >= 0);
  return found.sort((a, b) => Math.sign(a[1]) - Math.sign(b[1])).map(([name]) => name);
}

/** A name that the text may be a slip for, or the start of. Numbers are never slips. */
export function nearMiss(text, names) {
  const key = loosely(text);
  const digits = (name) => name.replace(/\D/g, "");
  const others = names.filter((name) => digits(loosely(name)) === digits(key));
  const allowed = key.length < 4 ? 0 : key.length < 8 ? 1 : 2;
  const gaps = others.map((name) => slips(key, loosely(name)));
  const least = Math.min(...gaps);
  if (least <= allowed) return others[gaps.indexOf(least)];
  const begun = others.filter((name) => loosely(name).startsWith(key));
  return key.length > 1 && begun.length === 1 ? begun[0] : undefined;
}

/** Letters to add, drop, change or swap, to turn one text into the other. */
function slips(from, to) {
  const table = [Array.from({ length: to.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= from.length; i++) {
    table[i] = [i];
    for (let j = 1; j <= to.length; j++) {
      const isSwap = i > 1 && j > 1 && from[i - 1] === to[j - 2] && from[i - 2] === to[j - 1];
      table[i][j] = Math.min(
        table[i - 1][j] + 1,
        table[i][j - 1] + 1,
        table[i - 1][j - 1] + Number(from[i - 1] !== to[j - 1]),
        isSwap ? table[i - 2][j - 2] + 1 : Infinity,
      );
    }
  }
  return table[from.length][to.length];
}
