// Talking to the review's server, one request after another.

import { say } from "./page.js";

const STOPPED = "The review has stopped. Start outland review again, and use its new link.";
let queue = Promise.resolve();
let waiting = 0;

/** Resolves to whether the work went well; if not, the bar says why. */
export function inTurn(work, faultStart = "") {
  waiting += 1;
  queue = queue
    .then(work)
    .then(
      () => true,
      (error) => {
        say(faultStart + error.message, true);
        return false;
      },
    )
    .finally(() => {
      waiting -= 1;
    });
  return queue;
}

export function isWaiting() {
  return waiting > 0;
}

async function reply(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  return response;
}

export async function call(address, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await reply(
    address,
    body && { method: "POST", headers, body: JSON.stringify(body) },
  );
  const result = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(result.error);
  return result;
}

export async function fetchMain(address) {
  const response = await reply(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const main = page.querySelector("main");
  if (!main) throw new Error(`The page could not be drawn: ${response.statusText}.`);
  return main;
}
