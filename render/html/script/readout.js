// Gives the values of a device's charts at one place, for the tooltip and for a screen reader.
import { all, clamp, element } from "./dom.js";
import { formatFigure, roundSeconds, timeOfDay } from "./format.js";
import { wholeView } from "./zoom.js";

export function columnAt(area, ns) {
  const { width, columns } = area.closest(".level").dataset;
  const whole = wholeView();
  const index = clamp(Math.floor((ns - whole.fromNs) / width), 0, columns - 1);
  const fromNs = whole.fromNs + index * width;
  return { index, fromNs, toNs: index === columns - 1 ? whole.toNs : fromNs + Number(width), widthNs: Number(width) };
}

// Returns how many rows a map has, or 0 for a chart of series.
export const gridRows = (area) => (area.querySelector(".grid") ? area.querySelector("svg").viewBox.baseVal.height : 0);

const seriesLines = (chart, column) => all("[data-values]", chart).map((key) => {
  const value = key.dataset.values.split(",")[column.index];
  return { colour: key.className, label: key.textContent, value: formatFigure(key.dataset.unit, value ? Number(value) : null) };
});

function heatLine(area, column, row) {
  const [low, high] = [Number(area.dataset.low), Number(area.dataset.high)];
  const edge = (at) => formatFigure("ns", low * (high / low) ** (at / gridRows(area)));
  const count = Number(area.querySelector(".grid").dataset.counts.split(";")[column.index].split(",")[row] ?? 0);
  return { label: `${edge(row)} to ${edge(row + 1)}`, value: `${formatFigure("count", count)} request${count === 1 ? "" : "s"}` };
}

function sectorLine(area, column, row) {
  const [low, high] = [Number(area.dataset.low), Number(area.dataset.high)];
  const edge = (at) => low + (high - low) * at / gridRows(area);
  const mark = all("path", area).findLast((path) => path.isPointInStroke(new DOMPoint(column.index + 0.5, row + 0.5)));
  const key = mark && area.closest(".chart").querySelector(`.key.${mark.classList[0]}`);
  return { colour: key?.className, label: key?.textContent ?? "", value: `sectors ${edge(row)} to ${edge(row + 1) - 1}` };
}

// `height` is the share of the chart that lies below the place. The chart that is pointed at is first.
export function readValues(area, ns, height) {
  const column = columnAt(area, ns);
  const row = Math.min(Math.floor(height * gridRows(area)), gridRows(area) - 1);
  const groups = all(".chart", area.closest(".level")).map((chart) => {
    const isPointed = chart.contains(area);
    const squareLine = chart.matches(".heat") ? heatLine : sectorLine;
    const lines = isPointed && row >= 0 ? [squareLine(area, column, row)] : seriesLines(chart, column);
    return { title: chart.querySelector("b").textContent, lines, isPointed };
  });
  return {
    label: `${roundSeconds(column.fromNs, column.widthNs)} to ${roundSeconds(column.toNs, column.widthNs)} s`,
    value: timeOfDay(column.fromNs),
    groups: groups.filter((group) => group.lines.length),
  };
}

export function spokenValues({ label, groups }, hint) {
  const { lines } = groups.find((group) => group.isPointed);
  return `${label}: ${lines.map((line) => `${line.label} ${line.value}`.trim()).join(", ")}. ${hint}`.trim();
}

const tooltipLine = ({ colour, label, value }) =>
  element("div", {}, element("span", { class: colour }, label), element("b", {}, value));

export function showTooltip(tooltip, values, hint, { x, y }) {
  tooltip.replaceChildren(tooltipLine(values), ...values.groups.map(({ title, lines, isPointed }) =>
    element("div", { class: isPointed ? "group pointed" : "group" }, element("small", {}, title), ...lines.map(tooltipLine))),
  ...hint ? [element("p", {}, hint)] : []);
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const left = x + offsetWidth + 40 < innerWidth ? x + 20 : x - offsetWidth - 20;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${Math.max(Math.min(y - 20, innerHeight - offsetHeight - 8), 0)}px`;
}
