// Draws a cell as its column's `show` does in C. The column's `cell` names the function here.
import { element } from "./dom.js";
import { formatFigure, formatMoment } from "./format.js";

// A narrower part of a bar has no room for its figure, or for its name.
const MIN_SHARE_WITH_FIGURE = 0.35;
const MIN_SHARE_WITH_NAME = 0.18;

const barPart = (colour, share, attributes, text = "") =>
  element("i", { class: colour, style: `width:${(100 * Math.min(share, 1)).toFixed(1)}%`, ...attributes }, text);

export function splitBar(parts) {
  const whole = parts?.reduce((sum, part) => sum + part, 0);
  if (!whole) return "-";
  return element("span", { class: "bar split" }, ...["queue", "service", "flush"].flatMap((name, i) => {
    const share = parts[i] / whole;
    const figure = formatFigure("share", share);
    const text = `${share >= MIN_SHARE_WITH_NAME ? name : ""} ${share >= MIN_SHARE_WITH_FIGURE ? figure : ""}`;
    return share > 0 ? [barPart(name, share, { title: `${name} ${figure}` }, text)] : [];
  }));
}

const filterName = (key, value, text = value) => element("span", { "data-filter": key, "data-choice": value }, text);
const detailLink = (key, id) => element("a", { href: `#${key}=${id}` }, String(id));

// Each of these takes the value, the row's figures, and the figures of all the table's rows.
const CELL_CONTENTS = {
  share: (share) => [`${formatFigure("share", share)} `, element("span", { class: "bar" }, barPart("total", share))],
  split: (_, figures) => [splitBar(figures.split)],
  stage: (meanNs, figures, rows) => [element("span", { class: "bar wide" },
    barPart("", meanNs / Math.max(1, ...rows.map((row) => row.mean))))],
  party: (_, figures) => [filterName("party", figures.party)],
  op: (op) => [filterName("op", op)],
  request: (id) => [detailLink("request", id)],
  wait: (id) => [detailLink("wait", id)],
  moment: (ns) => [formatMoment(ns)],
  wrap: (text) => [element("div", { class: "wrap" }, text)],
};

export const valueAt = (figures, path) => path.split(".").reduce((object, key) => object?.[key], figures);

// `heading` is the column's <th>.
export function drawCell(heading, figures, rows) {
  const { key, unit, cell } = heading.dataset;
  const value = key ? valueAt(figures, key) : "";
  const contents = value !== null && cell ? CELL_CONTENTS[cell](value, figures, rows) : [formatFigure(unit, value)];
  return element("td", { class: heading.className || null, "data-value": typeof value === "number" ? value : null },
    ...contents);
}
