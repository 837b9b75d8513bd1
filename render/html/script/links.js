// Makes the page's links and names act on the state, where they would otherwise replace it.
import { all, allShown, element, reveal, withAttributes } from "./dom.js";
import { NO_EXPLANATION } from "./explanations.js";
import { matchingParties, stateAround } from "./selection.js";
import { changeState, readState, stateLink } from "./state.js";

export function addContents() {
  const headings = all("section[id]:not(#explanations) > h2");
  if (headings.length)
    document.querySelector("header").append(element("nav", { "aria-label": "Contents" },
      ...headings.map((heading) => element("a", { href: `#${heading.parentNode.id}` }, heading.textContent))));
}

// A finding's time leads to its marker without a script, and to its window with one.
export function linkFindings(slices) {
  for (const link of all("a[data-start]")) {
    link.dataset.place = link.hash.slice(1);
    link.href = `#${new URLSearchParams(stateAround(slices, Number(link.dataset.start), Number(link.dataset.end)))}`;
  }
}

// Names in rows that have just been drawn become links, which set their filter or lift it.
export function linkNames(slices, selection) {
  const attributesByName = new Map();
  const attributesOf = ({ filter, choice }) => {
    const isChosen = selection[filter] === choice;
    return (filter !== "party" || matchingParties(slices, choice).length) && {
      href: stateLink({ ...NO_EXPLANATION, [filter]: isChosen ? null : choice }),
      title: isChosen ? "Lift this filter" : "Show only this",
    };
  };
  for (const name of allShown("[data-filter]")) {
    const key = `${name.dataset.filter}=${name.dataset.choice}`;
    if (!attributesByName.has(key)) attributesByName.set(key, attributesOf(name.dataset));
    if (attributesByName.get(key))
      withAttributes(name.firstElementChild ?? name.appendChild(element("a", {}, ...name.childNodes)), attributesByName.get(key));
  }
}

function followFilter(name) {
  const { filter, choice } = name.dataset;
  const part = name.closest("table, figure, section");
  const topBefore = part.getBoundingClientRect().top;
  changeState({ [filter]: readState().get(filter) === choice ? null : choice });
  // The tables above may have shrunk, and the row has been drawn anew.
  scrollBy(0, part.getBoundingClientRect().top - topBefore);
  all(`[data-filter=${filter}] a`, part).find((link) => link.parentNode.dataset.choice === choice)?.focus({ preventScroll: true });
}

export function followLink(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const fragment = link.hash.slice(1);
  if (link.parentNode.dataset.filter) followFilter(link.parentNode);
  else if (fragment.includes("="))
    changeState({ ...NO_EXPLANATION, ...link.dataset.place && { device: null }, ...Object.fromEntries(new URLSearchParams(fragment)) });
  const target = document.getElementById(link.dataset.place ?? (fragment.includes("=") ? null : fragment));
  if (target) reveal(target);
}
