// Selecting many items, to label them at once.

import { isTyping, onName } from "./boxes.js";
import { focusOn, isAtRest } from "./moving.js";
import { all, counted, on, onDraw, one } from "./page.js";

let lastPicked = null;
let wholeList = null; // its size and its moment, when more than the page is selected

const boxOf = (tick) => one("[data-box=label]", tick.closest(".item"));
const pickedRows = () => new Set(all(".pick:checked").map((tick) => boxOf(tick).dataset.row));

export function isPicking() {
  return !one("#picked").hidden;
}

function showPicked(list = null) {
  wholeList = list;
  const count = list ? Number(list.count) : pickedRows().size;
  one("#picked").hidden = !count;
  one("#picked b").textContent = `${counted(count, "item")} selected`;
}

function pickAll(isPicked, list) {
  for (const tick of all(".pick")) tick.checked = isPicked;
  showPicked(list);
  if (isPicked) one("#picked input").focus();
}

function pick(tick, isRange) {
  const ticks = all(".pick");
  const ends = [ticks.indexOf(tick), ticks.indexOf(lastPicked)].sort((a, b) => a - b);
  if (isRange && ends[0] >= 0) {
    for (const each of ticks.slice(ends[0], ends[1] + 1)) each.checked = tick.checked;
  }
  lastPicked = tick;
  showPicked();
}

export function startPicking(keeper) {
  onName("picked", async (name) => {
    const corrections = [...pickedRows()].map((row) => [row, name]);
    if (
      await (wholeList
        ? keeper.labelList(name, Number(wholeList.at))
        : keeper.change({ corrections }))
    ) {
      pickAll(false);
      if (lastPicked?.isConnected) focusOn(boxOf(lastPicked));
    }
  });
}

on("click", ".pick", (tick, event) => pick(tick, event.shiftKey));
on("click", "#pick-page", () => pickAll(true));
on("click", "#pick-list", (link) => pickAll(true, link.dataset));
on("click", "#unpick", () => pickAll(false));
onDraw(() => pickAll(false));

// Before the box sees the key, which it may then never get.
document.addEventListener(
  "keydown",
  (event) => {
    const { key, target } = event;
    const tick = target.closest?.(".item")?.querySelector(".pick");
    if (isTyping() || one("dialog[open]")) return;
    if (key === " " && tick && target !== tick && isAtRest(target)) {
      event.preventDefault();
      tick.checked = !tick.checked;
      pick(tick, event.shiftKey);
    } else if (key === "Escape" && isPicking()) {
      pickAll(false);
    } else if (tick && isPicking() && /^\S$/u.test(key) && !(event.ctrlKey || event.metaKey)) {
      one("#picked input").focus();
    }
  },
  true,
);
