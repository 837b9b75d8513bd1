// Text from a trace only ever enters the page as a text node or an attribute's value.

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// What is folded away or hidden is brought up to date only once it shows.
export const allShown = (selector) => all(selector).filter((node) => !node.closest("[data-device]:is([hidden], details:not([open]))"));

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// An attribute that is null or undefined is left out.
export function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes))
    if (value !== null && value !== undefined) node.setAttribute(name, value);
  return node;
}

export function element(tag, attributes = {}, ...children) {
  const node = withAttributes(document.createElement(tag), attributes);
  node.append(...children);
  return node;
}

export function button(label, onClick, attributes = {}) {
  const node = element("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", onClick);
  return node;
}

// Unfolds what hides the target, scrolls to it, and lets the keyboard go on from there.
export function reveal(target) {
  for (let fold = target.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
  if (!target.matches("a[href]")) target.tabIndex = -1;
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}
