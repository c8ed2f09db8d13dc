// The page as it is now. In a review, its main part is drawn anew as the run changes.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export const facts = JSON.parse(one("#facts").textContent);

/** Handles an event on any element that matches, also one that is drawn later. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

const painters = [];

export function onDraw(painter) {
  painters.push(painter);
}

export function draw(main) {
  if (main) {
    one("main").replaceWith(main);
    Object.assign(facts, JSON.parse(one("#facts").textContent));
  }
  for (const painter of painters) painter();
}

export function say(message, isFault = false) {
  one("#message").textContent = message;
  one("#bar").classList.toggle("fault", isFault);
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Resolves to true for the first answer, false for the second, and null for Escape. */
export function ask(question, first, second) {
  const dialog = one("#query");
  one("#query-text").textContent = question;
  one("[value=first]", dialog).textContent = first;
  one("[value=second]", dialog).textContent = second;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? dialog.returnValue === "first" : null);
  });
}

on("click", "#query button", (button) => one("#query").close(button.value));
