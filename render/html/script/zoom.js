// Shows one window of time in every chart. The SVGs count x in columns, so only their viewBox changes.
import { all, allShown, clamp, element } from "./dom.js";
import { roundSeconds, timeOfDay } from "./format.js";

const MAX_TICKS = 10;
const MIN_TICK_PIXELS = { seconds: 64, clock: 90 };
const MIN_COLUMNS = 4;
const MIN_ZOOM_FOR_DETAIL = 2;

// This is the part of the trace that the charts show, which is never less than a few columns.
export const chartView = { fromNs: 0, toNs: 0 };

export const timeAt = (share) => chartView.fromNs + share * (chartView.toNs - chartView.fromNs);
export const shareAt = (ns) => (ns - chartView.fromNs) / (chartView.toNs - chartView.fromNs);

export function wholeView() {
  const { start, end } = document.getElementById("timeline").dataset;
  return { fromNs: Number(start), toNs: Number(end), spanNs: end - start };
}

function tickLabels(plotPixels, isClock) {
  const spanNs = chartView.toNs - chartView.fromNs;
  const labelPixels = MIN_TICK_PIXELS[isClock ? "clock" : "seconds"];
  const count = clamp(plotPixels / labelPixels, 1, MAX_TICKS);
  const decade = 10 ** Math.floor(Math.log10(spanNs / count));
  const stepNs = decade * [1, 2, 5, 10].find((factor) => factor * decade * count >= spanNs * 0.999);
  return Array.from({ length: MAX_TICKS + 1 }, (_, i) => (Math.ceil(chartView.fromNs / stepNs) + i) * stepNs)
    // A label is centred on its tick, and must not leave the page on the right.
    .filter((ns) => (1 - shareAt(ns)) * plotPixels >= labelPixels / 3 - 16)
    .map((ns) => element("span", { style: `left:${100 * shareAt(ns)}%` }, isClock ? timeOfDay(ns) : `${roundSeconds(ns, stepNs)} s`));
}

let plotPixels = 0;

function drawTicks() {
  const labels = [false, true].map((isClock) => tickLabels(plotPixels, isClock));
  for (const row of allShown(".device .ticks"))
    row.replaceChildren(...labels[Number(row.matches(".clock"))].map((label) => label.cloneNode(true)));
}

function showLevel(device, whole) {
  const levels = all(".level", device);
  const spanNs = chartView.toNs - chartView.fromNs;
  const shown = levels.at(whole.spanNs / spanNs >= MIN_ZOOM_FOR_DETAIL ? 0 : -1);
  const focused = all(".area", device).indexOf(document.activeElement);
  for (const level of levels) level.hidden = level !== shown;
  for (const svg of all("svg", shown)) {
    svg.viewBox.baseVal.x = (chartView.fromNs - whole.fromNs) / shown.dataset.width;
    svg.viewBox.baseVal.width = spanNs / shown.dataset.width;
  }
  // The keyboard stays on the same chart when the other level takes its place.
  const areas = all(".area", shown);
  if (focused >= 0) areas[focused % areas.length].focus({ preventScroll: true });
}

function placeBands(whole) {
  for (const band of allShown(".band, .marker, .marker i[style]")) {
    const [from, to] = ["--from", "--to"].map((name) => shareAt(whole.fromNs + whole.spanNs * band.style.getPropertyValue(name)));
    band.style.setProperty("--left", `${100 * from}%`);
    band.style.setProperty("--width", `${100 * (to - from)}%`);
    band.classList.toggle("outside", to < 0 || from > 1);
  }
}

export function zoomCharts(selection) {
  const whole = wholeView();
  const minSpanNs = MIN_COLUMNS * Math.min(...all(".level").map((level) => Number(level.dataset.width)));
  const spanNs = Math.min(Math.max(selection.toNs - selection.fromNs, minSpanNs), whole.spanNs);
  const fromNs = clamp((selection.fromNs + selection.toNs - spanNs) / 2, whole.fromNs, whole.toNs - spanNs);
  Object.assign(chartView, { fromNs, toNs: fromNs + spanNs });
  for (const device of allShown(".device")) showLevel(device, whole);
  placeBands(whole);
  drawTicks();
}

// The labels follow the charts' width. Paper has the width of a small screen.
export function watchChartWidth() {
  const timeline = document.getElementById("timeline");
  const gutterPixels = parseFloat(getComputedStyle(timeline.querySelector(".plot")).marginLeft);
  plotPixels = timeline.clientWidth - gutterPixels;
  new ResizeObserver(() => {
    plotPixels = timeline.clientWidth - gutterPixels;
    drawTicks();
  }).observe(timeline.querySelector("h2"));
}

// The charts cannot be redrawn for a filter, so the series that it leaves out turn pale.
export function dimCharts(slices, selection) {
  for (const chart of allShown(".device .chart")) {
    for (const key of all(".key", chart)) {
      const { op, party } = key.dataset;
      const isLeftOut = Boolean((selection.op && op && op !== selection.op) ||
        (selection.party && party && !selection.parties.some((number) => slices.parties[number].title === party)));
      if (isLeftOut !== key.matches(".left-out"))
        for (const each of all(`.${key.classList[1]}`, chart)) each.classList.toggle("left-out", isLeftOut);
    }
  }
}
