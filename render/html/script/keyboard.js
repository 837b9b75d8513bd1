// The keyboard in the charts. Each is a slider over time, so a screen reader speaks its values.
import { openingOf } from "./cursor.js";
import { clamp, withAttributes } from "./dom.js";
import { columnAt, gridRows } from "./readout.js";
import { selectWindow } from "./selection.js";
import { changeState } from "./state.js";
import { chartView, shareAt, timeAt } from "./zoom.js";

export const KEY_HELP = "In a chart, the arrows, Page Up and Page Down move, + and - zoom, Shift with the arrows " +
  "selects, and Enter zooms to that or opens the slowest request or wait there. Esc shows the whole trace.";

const COLUMNS_IN_PAGE = 10;

// The charts share one place, so that Tab reads the same moment in the next chart.
const keyPlace = { ns: null, anchorNs: null, height: 0.5 };

function showKeyPlace(area, cursor) {
  if (keyPlace.ns === null || keyPlace.ns < chartView.fromNs || keyPlace.ns > chartView.toNs) keyPlace.ns = timeAt(0.5);
  const across = shareAt(keyPlace.ns);
  cursor.showValues(area, across, keyPlace.height, cursor.slowestInColumn(area, across), "Press Enter");
  if (keyPlace.anchorNs !== null) cursor.showSpan(shareAt(keyPlace.anchorNs), across);
}

function keyActions(area, cursor, slices, isSelecting) {
  const move = (columns) => () => {
    keyPlace.anchorNs = isSelecting ? keyPlace.anchorNs ?? keyPlace.ns : null;
    keyPlace.ns = clamp(keyPlace.ns + columns * columnAt(area, keyPlace.ns).widthNs, chartView.fromNs, chartView.toNs);
  };
  const climb = (rows) => gridRows(area) && (() => { keyPlace.height = clamp(keyPlace.height + rows / gridRows(area), 0, 1); });
  const zoom = (factor) => () => {
    const halfNs = factor * (chartView.toNs - chartView.fromNs) / 2;
    const middleNs = clamp(keyPlace.ns, slices.edges_ns[0] + halfNs, slices.edges_ns.at(-1) - halfNs);
    selectWindow(slices, middleNs - halfNs, Math.max(middleNs + halfNs, slices.edges_ns[0] + 2 * halfNs));
  };
  const confirm = () => {
    const { ns, anchorNs } = keyPlace;
    keyPlace.anchorNs = null;
    const example = cursor.slowestInColumn(area, shareAt(ns));
    if (anchorNs !== null) selectWindow(slices, Math.min(ns, anchorNs), Math.max(ns, anchorNs));
    else if (example) changeState(openingOf(example));
  };
  return {
    ArrowLeft: move(-1), ArrowRight: move(1), PageUp: move(-COLUMNS_IN_PAGE), PageDown: move(COLUMNS_IN_PAGE),
    Home: move(-Infinity), End: move(Infinity), ArrowUp: climb(1), ArrowDown: climb(-1),
    "+": zoom(0.5), "=": zoom(0.5), "-": zoom(2), Enter: confirm,
  };
}

export function listenToKeys(area, cursor, slices) {
  const device = area.closest(".device").querySelector("h3")?.textContent;
  withAttributes(area, {
    tabindex: 0, role: "slider", "aria-valuenow": 50, "aria-describedby": "key-help",
    "aria-label": [area.querySelector("svg").getAttribute("aria-label"), device].filter(Boolean).join(", "),
  });
  area.addEventListener("focus", () => area.matches(":focus-visible") && showKeyPlace(area, cursor));
  area.addEventListener("blur", () => {
    keyPlace.anchorNs = null;
    cursor.hide();
  });
  area.addEventListener("keydown", (event) => {
    const act = keyActions(area, cursor, slices, event.shiftKey)[event.key];
    if (!act || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    keyPlace.ns = clamp(keyPlace.ns ?? timeAt(0.5), chartView.fromNs, chartView.toNs);
    act();
    if (document.activeElement.matches(".area")) showKeyPlace(document.activeElement, cursor);
  });
}
