import "./commands.js";
import { drafts } from "./drafts.js";
import { startEditing } from "./editing.js";
import "./files.js";
import { server } from "./live.js";
import "./map.js";
import { draw, facts } from "./page.js";
import { startPicking } from "./picking.js";
import "./questions.js";
import "./viewer.js";

const chosenKeeper = facts.live ? server : drafts;
chosenKeeper.start();
startEditing(chosenKeeper);
startPicking(chosenKeeper);
draw();
