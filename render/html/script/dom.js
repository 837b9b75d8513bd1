// Text from a trace only ever enters the page as a text node or an attribute's value.

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// A query for these would visit every element of the page.
const childrenOf = (parent, selector) => [...parent.children].filter((child) => child.matches(selector));

// Searches the parts of sections that show. What is folded or hidden is drawn only once it shows.
export const allShown = (selector) => childrenOf(document.querySelector("main"), "section:not(#explanations)")
  .flatMap((section) => childrenOf(section, ":not([hidden], details[data-device]:not([open]))"))
  .flatMap((part) => (part.matches(selector) ? [part] : all(selector, part)));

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
