// From an entered name to a change. A keeper makes changes last: in the run, or in the browser.

import { isTyping, onName } from "./boxes.js";
import { groupChanges, namesInUse, typed } from "./labels.js";
import { isAtRest } from "./moving.js";
import { all, ask, on, one } from "./page.js";

/** When a class is split, the parts without a name are marked as that class. */
function withOtherParts(box, name) {
  const others = all("[data-otherwise]").filter(
    (each) => name && each !== box && !typed.groups.has(each.dataset.row),
  );
  const parts = [
    groupChanges(box, name),
    ...others.map((each) => groupChanges(each, each.dataset.otherwise)),
  ];
  return {
    groups: parts.flatMap((part) => part.groups),
    corrections: parts.flatMap((part) => part.corrections),
  };
}

export function startEditing(keeper) {
  onName("label", (name, { dataset }) => keeper.change({ [dataset.sheet]: [[dataset.row, name]] }));
  onName("group", (name, box) => keeper.change(withOtherParts(box, name)));
  onName("rename", async (name, { defaultValue: old }) => {
    const isMerge = namesInUse().includes(name);
    if (!isMerge || (await ask(`Merge “${old}” into “${name}”?`, "Merge", "Cancel"))) {
      keeper.rename(old, name);
    }
  });

  on("click", "#undo", () => keeper.undo());
  on("keydown", "body", (_, event) => {
    const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
    const isFree = !isTyping() && isAtRest(event.target) && event.target.type !== "search";
    if (isUndo && isFree && !one("#undo").hidden) {
      event.preventDefault();
      keeper.undo();
    }
  });
}
