// Redraws the histograms' bars as render/chart.c draws them. The range of each stays that of the
// whole trace, so that two windows can be compared.
import { valueAt } from "./cells.js";
import { all, allShown, element, withAttributes } from "./dom.js";
import { formatFigure } from "./format.js";

const SHARE_STEPS = [0.01, 0.1].flatMap((decade) => [1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((step) => step * decade));
const MIN_BAR_PERCENT = 2;
const BAR_GAP = 0.06;

const wholeTracePlots = new Map();

// Returns a count for each bar. The first also takes what lies below the range.
function barCounts(distribution, low) {
  const counts = [];
  distribution.octaves().forEach((count, octave) => {
    counts[Math.max(octave - low, 0)] = (counts[Math.max(octave - low, 0)] ?? 0) + count;
  });
  return counts;
}

function drawBars(figure, { group, distribution, counts }, place, groupCount, topShare) {
  const { low, unit } = figure.dataset;
  const width = (1 - 2 * BAR_GAP) / groupCount;
  const shape = (tag, attributes) => withAttributes(document.createElementNS(group.namespaceURI, tag), attributes);
  group.replaceChildren(...counts.flatMap((count, i) => {
    const [share, from] = [count / distribution.count, 2 ** (Number(low) + i)];
    const height = Math.max(100 * share / topShare, MIN_BAR_PERCENT);
    const bar = shape("rect", { x: i + BAR_GAP + place * width, y: 100 - height, width, height });
    bar.appendChild(shape("title", {})).append(
      `${formatFigure(unit, !i && distribution.min < from ? 0 : from)} to ${formatFigure(unit, 2 * from)}: ` +
      `${formatFigure("count", count)} (${formatFigure("share", share)})`);
    return [bar];
  }));
}

function drawHistogram(figure, device) {
  const plot = wholeTracePlots.get(figure).cloneNode(true);
  const series = all("[data-path]", plot).map((group) => {
    const distribution = valueAt(device, group.dataset.path);
    return { group, distribution, counts: barCounts(distribution, Number(figure.dataset.low)) };
  });
  const tallest = Math.max(0, ...series.flatMap(({ distribution, counts }) => counts.map((count) => count / distribution.count)));
  const topShare = SHARE_STEPS.find((step) => step >= tallest - 1e-9);
  series.forEach((each, place) => drawBars(figure, each, place, series.length, topShare));
  all(".y span", plot).forEach((label, i) => {
    label.textContent = i && tallest ? formatFigure("share", topShare * i / 2) : ["0"][i];
  });
  if (!tallest) plot.append(element("p", { class: "note none" }, "None in this selection."));
  return plot;
}

export function updateHistograms(selection, devices) {
  for (const figure of allShown("[data-device] .histogram")) {
    const [plot, device] = [figure.querySelector(".plot"), devices.get(figure.closest("[data-device]").dataset.device)];
    if (!wholeTracePlots.has(figure)) wholeTracePlots.set(figure, plot);
    plot.replaceWith(selection.isActive ? drawHistogram(figure, device) : wholeTracePlots.get(figure));
  }
}
