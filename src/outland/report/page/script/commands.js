// Commands that can be pasted. The report's file does not say where it lies, but its address does.

import { all, facts, on, onDraw, one } from "./page.js";

function runFolder() {
  if (facts.live) return facts.folder;
  if (location.protocol !== "file:" || !location.pathname.endsWith("/report.html")) return "run";
  const decoded = new URLSearchParams(
    `path=${location.pathname.replace(/[+&]/g, encodeURIComponent)}`,
  );
  const path = (location.host ? `//${location.host}` : "") + decoded.get("path");
  return path.replace(/\/report\.html$/, "").replace(/^\/(?=\w:)/, "");
}

function shellWord(path) {
  if (/^[\p{L}\p{N}_/:.+-]+$/u.test(path)) return path;
  return /^(\w:|\\\\|\/\/)/.test(path) ? `"${path}"` : `'${path.replaceAll("'", "'\\''")}'`;
}

onDraw(() => {
  for (const word of all("[data-folder]")) {
    word.textContent = shellWord([runFolder(), word.dataset.folder].filter(Boolean).join("/"));
  }
});

on("click", "[data-copy]", async (button) => {
  const command = one("code", button.parentElement);
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // a notebook's frame may not use the clipboard
  }
});
