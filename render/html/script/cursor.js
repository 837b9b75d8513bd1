// The place in the charts that the mouse, a finger or the keyboard is at, and the request or wait there.
import { all, element } from "./dom.js";
import { formatFigure } from "./format.js";
import { columnAt, readValues, showTooltip, spokenValues } from "./readout.js";
import { shareAt, timeAt } from "./zoom.js";

const MAX_MARK_PIXELS = 14;

const endOf = (example) => example.start_ns + example.latency_ns;
const slowest = (examples) => examples.reduce((best, each) => (best?.latency_ns >= each.latency_ns ? best : each), null);

// Returns the change of state that opens an example's explanation.
export const openingOf = (example) => ({ [example.row.table === "waits" ? "wait" : "request"]: example.id });

export class Cursor {
  #tooltip = document.body.appendChild(element("div", { class: "tooltip", "aria-hidden": true, hidden: "" }));
  #marks = all(".area").map((area) => area.appendChild(element("div", { class: "cursor", hidden: "" })));

  // `slowRequests` returns the selection's examples on a device.
  constructor(slices, slowRequests) {
    this.slices = slices;
    this.slowRequests = slowRequests;
  }

  #requestsOf(area) {
    return this.slowRequests(area.closest("[data-device]").dataset.device);
  }

  #longestWait(area, across) {
    const { fromNs, toNs } = columnAt(area, timeAt(across));
    const title = area.closest(".chart").querySelector("b").textContent;
    return slowest(this.slices.rows.filter((row) => row.table === "waits" && this.slices.parties[row.party].title === title)
      .flatMap((row) => row.entries).flatMap((entry) => entry.examples).filter((wait) => wait.start_ns < toNs && endOf(wait) > fromNs));
  }

  // Returns the wait under way, or the request whose mark on a map is near. Shares run from 0 to 1.
  exampleNear(area, across, height) {
    if (area.closest(".blocked")) return this.#longestWait(area, across);
    if (!area.querySelector(".grid")) return null;
    const [low, high] = [Number(area.dataset.low), Number(area.dataset.high)];
    const heightOf = area.closest(".heat") ? (request) => Math.log(request.latency_ns / low) / Math.log(high / low)
      : (request) => (request.sector - low) / (high - low);
    const { clientWidth, clientHeight } = area;
    let nearest = { pixels: MAX_MARK_PIXELS, request: null };
    for (const request of this.#requestsOf(area)) {
      const pixels = Math.hypot((shareAt(endOf(request)) - across) * clientWidth,
        (heightOf(request) - height) * clientHeight);
      if (pixels < nearest.pixels && request.row.op !== "flush") nearest = { pixels, request };
    }
    return nearest.request;
  }

  slowestInColumn(area, across) {
    if (area.closest(".blocked")) return this.#longestWait(area, across);
    const { fromNs, toNs } = columnAt(area, timeAt(across));
    return slowest(this.#requestsOf(area).filter((request) => endOf(request) >= fromNs && endOf(request) <= toNs));
  }

  showSpan(from, to) {
    this.#tooltip.hidden = true;
    for (const mark of this.#marks) {
      mark.hidden = false;
      mark.style.cssText = `left:${100 * Math.min(from, to)}%;width:${100 * Math.abs(to - from)}%`;
    }
  }

  // `gesture` is what would open the example.
  showValues(area, across, height, example, gesture) {
    const values = readValues(area, timeAt(across), height);
    const hint = example ? `${gesture} for ${Object.entries(openingOf(example))[0].join(" ")}, which took ${
      formatFigure("ns", example.latency_ns)}.` : "";
    const box = area.getBoundingClientRect();
    this.showSpan(across, across);
    showTooltip(this.#tooltip, values, hint, { x: box.left + across * box.width, y: box.bottom - height * box.height });
    area.classList.toggle("on-example", Boolean(example));
    area.setAttribute("aria-valuenow", Math.round(100 * across));
    area.setAttribute("aria-valuetext", spokenValues(values, hint));
  }

  hide() {
    this.#tooltip.hidden = true;
    for (const mark of this.#marks) mark.hidden = true;
  }
}
