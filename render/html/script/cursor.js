// The place in the charts that the mouse, a finger or the keyboard is at, and the request there.
import { all, element } from "./dom.js";
import { formatFigure } from "./format.js";
import { columnAt, readValues, showTooltip, spokenValues } from "./readout.js";
import { shareAt, timeAt } from "./zoom.js";

const MAX_MARK_PIXELS = 14;

export class Cursor {
  #tooltip = document.body.appendChild(element("div", { class: "tooltip", "aria-hidden": true, hidden: "" }));
  #marks = all(".area").map((area) => area.appendChild(element("div", { class: "cursor", hidden: "" })));

  // `slowRequests` returns the selection's examples on a device.
  constructor(slowRequests) { this.slowRequests = slowRequests; }

  #requestsOf(area) {
    return this.slowRequests(area.closest("[data-device]")?.dataset.device);
  }

  // Returns the request whose mark on a map is nearest, if any is near. Shares run from 0 to 1.
  requestNear(area, across, height) {
    if (!area.querySelector(".grid")) return null;
    const [low, high] = [Number(area.dataset.low), Number(area.dataset.high)];
    const heightOf = area.closest(".heat") ? (request) => Math.log(request.latency_ns / low) / Math.log(high / low)
      : (request) => (request.sector - low) / (high - low);
    const { clientWidth, clientHeight } = area;
    let nearest = { pixels: MAX_MARK_PIXELS, request: null };
    for (const request of this.#requestsOf(area)) {
      const pixels = Math.hypot((shareAt(request.start_ns + request.latency_ns) - across) * clientWidth,
        (heightOf(request) - height) * clientHeight);
      if (pixels < nearest.pixels && request.row.op !== "flush") nearest = { pixels, request };
    }
    return nearest.request;
  }

  slowestInColumn(area, across) {
    const { fromNs, toNs } = columnAt(area, timeAt(across));
    return this.#requestsOf(area)
      .filter((request) => request.start_ns + request.latency_ns >= fromNs && request.start_ns + request.latency_ns <= toNs)
      .reduce((slowest, request) => (slowest?.latency_ns >= request.latency_ns ? slowest : request), null);
  }

  showSpan(from, to) {
    this.#tooltip.hidden = true;
    for (const mark of this.#marks) {
      mark.hidden = false;
      mark.style.cssText = `left:${100 * Math.min(from, to)}%;width:${100 * Math.abs(to - from)}%`;
    }
  }

  // `gesture` is what would open the request.
  showValues(area, across, height, request, gesture) {
    const values = readValues(area, timeAt(across), height);
    const hint = request ? `${gesture} for request ${request.id}, which took ${formatFigure("ns", request.latency_ns)}.` : "";
    const box = area.getBoundingClientRect();
    this.showSpan(across, across);
    showTooltip(this.#tooltip, values, hint, { x: box.left + across * box.width, y: box.bottom - height * box.height });
    area.classList.toggle("on-request", Boolean(request));
    area.setAttribute("aria-valuenow", Math.round(100 * across));
    area.setAttribute("aria-valuetext", spokenValues(values, hint));
  }

  hide() {
    this.#tooltip.hidden = true;
    for (const mark of this.#marks) mark.hidden = true;
  }
}
