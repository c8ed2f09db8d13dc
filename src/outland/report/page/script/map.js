// From the map to its items.

import { jumpTo } from "./moving.js";
import { all, facts, on, one, say } from "./page.js";
import { view } from "./viewer.js";

const SMALLEST_AREA = 8; // in the map's units; less is a click
let corner = null;

function mapPoint(event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(
    one("#map").getScreenCTM().inverse(),
  );
}

function areaTo({ x, y }) {
  const [width, height] = [Math.abs(x - corner.x), Math.abs(y - corner.y)];
  return { x: Math.min(x, corner.x), y: Math.min(y, corner.y), width, height };
}

function drawArea(area) {
  for (const [name, value] of Object.entries(area)) one("#map .area").setAttribute(name, value);
}

function listArea({ x, y, width, height }) {
  const isWithin = (value, start, size) => value >= start && value <= start + size;
  const rows = all("#map [data-address^='item?']")
    .filter(
      ({ cx, cy }) => isWithin(cx.baseVal.value, x, width) && isWithin(cy.baseVal.value, y, height),
    )
    .map((point) => point.dataset.address.split("=")[1]);
  if (rows.length) location.assign(`items?rows=${rows}`);
}

on("click", "#map [data-address]", ({ dataset: { address } }) => {
  if (address.startsWith("item?")) view(address);
  else if (facts.live) location.assign(address);
  else if (!jumpTo(address)) say("These items are too few to be shown here.");
});

on("mousedown", "#map", (_, event) => {
  if (facts.live && event.button === 0) corner = mapPoint(event);
});

on("mousemove", "html", (_, event) => corner && drawArea(areaTo(mapPoint(event))));

on("mouseup", "html", (_, event) => {
  if (!corner) return;
  const area = areaTo(mapPoint(event));
  corner = null;
  drawArea({ width: 0, height: 0 });
  if (area.width + area.height > SMALLEST_AREA) listArea(area);
});
