// Adds hover values and zoom to charts that are complete without it.
// Text from the trace is only ever set through textContent.
"use strict";
(() => {
  // Paper has no way to unfold anything.
  addEventListener("beforeprint", () => {
    for (const details of document.querySelectorAll("details")) details.open = true;
  });

  const contents = element("nav", "");
  for (const heading of document.querySelectorAll("section[id] > h2"))
    contents.appendChild(element("a", "", heading.textContent)).href = `#${heading.parentNode.id}`;
  document.querySelector("header").append(contents);

  const timeline = document.getElementById("timeline");
  if (!timeline) return;

  const all = (selector, root = timeline) => [...root.querySelectorAll(selector)];
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const MOST_TICKS = 10;
  const LEAST_DRAG_PIXELS = 5;
  const LEAST_COLUMNS = 4;
  const ZOOM_FOR_DETAIL = 2;

  const devices = all(".device");
  const whole = { from: +devices[0].dataset.start, to: +devices[0].dataset.end };
  const wholeSpan = whole.to - whole.from;
  const leastSpan = Math.min(wholeSpan,
    LEAST_COLUMNS * Math.min(...all(".level").map((level) => +level.dataset.width)));
  const zoomBar = timeline.querySelector(".zoom");
  const tooltip = document.body.appendChild(element("div", "tooltip"));
  let view = whole;
  let dragStart = null;

  function element(tag, className, text = "") {
    return Object.assign(document.createElement(tag), { className, textContent: text });
  }

  // Figures

  function scaled(value, step, units) {
    let unit = 0;
    for (; value >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
    return `${number(value)} ${units[unit]}`;
  }

  const number = (value) =>
    value >= 99.95 ? Math.round(value).toLocaleString("en-US") : `${+value.toPrecision(3)}`;
  const duration = (ns) => scaled(ns, 1000, ["ns", "us", "ms", "s"]);
  const formats = {
    number,
    ns: duration,
    bytes_per_second: (rate) => scaled(rate, 1024, ["B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s"]),
  };

  // With as many decimals as tell apart times that are `step` apart.
  const seconds = (ns, step) =>
    (ns / 1e9).toFixed(clamp(9 - Math.floor(Math.log10(step * 1.01)), 0, 9));

  // On the clock that the report's header shows, whatever the reader's time zone.
  function timeOfDay(ns) {
    const [, hours, minutes, rest] = /(\d\d):(\d\d):([\d.]+)/.exec(timeline.dataset.clock) ?? [];
    if (!hours) return "";
    return new Date((hours * 3600 + minutes * 60 + +rest) * 1e3 + ns / 1e6).toISOString().slice(11, 23);
  }

  // Zoom

  function drawTicks() {
    const span = view.to - view.from;
    const decade = 10 ** Math.floor(Math.log10(span / MOST_TICKS));
    const step = decade * [1, 2, 5, 10].find((factor) => factor * decade * MOST_TICKS >= span * 0.999);
    const first = Math.ceil(view.from / step);
    const times = Array.from({ length: MOST_TICKS + 1 }, (_, i) => (first + i) * step);
    for (const row of all(".ticks")) {
      row.replaceChildren(...times.filter((ns) => ns <= view.to).map((ns) => {
        const tick = element("span", "", row.matches(".clock") ? timeOfDay(ns) : `${seconds(ns, step)} s`);
        tick.style.left = `${100 * (ns - view.from) / span}%`;
        return tick;
      }));
    }
  }

  function showLevel(device) {
    const levels = all(".level", device);
    const shown = levels.at(wholeSpan / (view.to - view.from) >= ZOOM_FOR_DETAIL ? 0 : -1);
    for (const level of levels) level.hidden = level !== shown;
    for (const svg of all("svg", shown)) {
      svg.viewBox.baseVal.x = (view.from - whole.from) / shown.dataset.width;
      svg.viewBox.baseVal.width = (view.to - view.from) / shown.dataset.width;
    }
  }

  const windowOf = (marker) =>
    ["--from", "--to"].map((name) => whole.from + wholeSpan * marker.style.getPropertyValue(name));

  function zoom(from, to) {
    const span = clamp(to - from, leastSpan, wholeSpan);
    from = clamp((from + to - span) / 2, whole.from, whole.to - span);
    view = { from, to: from + span };
    timeline.style.setProperty("--view-from", (from - whole.from) / wholeSpan);
    timeline.style.setProperty("--view-span", span / wholeSpan);
    timeline.classList.toggle("zoomed", span < wholeSpan);
    zoomBar.querySelector("code").textContent =
      `--start ${seconds(view.from, span / 100)}s --end ${seconds(view.to, span / 100)}s`;
    devices.forEach(showLevel);
    drawTicks();
    for (const marker of all(".marker")) {
      const [start, end] = windowOf(marker);
      marker.classList.toggle("outside", end < view.from || start > view.to);
    }
  }

  const showAll = () => zoom(whole.from, whole.to);

  function zoomToFinding(hash) {
    const marker = /^#place-\d+$/.test(hash) && timeline.querySelector(hash);
    if (!marker) return;
    const [from, to] = windowOf(marker);
    const margin = Math.max((to - from) / 2, 4 * leastSpan);
    zoom(from - margin, to + margin);
  }

  // Hover

  function row(className, label, value) {
    const line = element("div", "");
    line.append(element("span", className, label), element("b", "", value));
    return line;
  }

  function seriesRows(chart, column) {
    const group = element("section", "");
    for (const key of all("[data-values]", chart)) {
      const value = key.dataset.values.split(",")[column];
      group.append(row(key.className, key.textContent, value ? formats[key.dataset.unit](+value) : "\u2013"));
    }
    return group;
  }

  function squareRow(area, column, height, target) {
    const rows = area.querySelector("svg").viewBox.baseVal.height;
    const index = Math.min(Math.floor(height * rows), rows - 1);
    const [low, high] = [+area.dataset.low, +area.dataset.high];
    const counts = area.querySelector("[data-counts]")?.dataset.counts;
    if (counts) {
      const edge = (at) => duration(low * (high / low) ** (at / rows));
      const count = +counts.split(";")[column].split(",")[index] || 0;
      return row("", `${edge(index)} to ${edge(index + 1)}`, `${number(count)} request${count === 1 ? "" : "s"}`);
    }
    const edge = (at) => low + (high - low) * at / rows;
    const key = target.matches("path") && area.closest(".chart").querySelector(`.key.${target.classList[0]}`);
    return row(key ? key.className : "", key ? key.textContent : "", `sectors ${edge(index)} to ${edge(index + 1) - 1}`);
  }

  function describe(area, ns, height, target) {
    const level = area.closest(".level");
    const [width, last] = [+level.dataset.width, level.dataset.columns - 1];
    const column = clamp(Math.floor((ns - whole.from) / width), 0, last);
    const from = whole.from + column * width;
    const to = column === last ? whole.to : from + width;
    const parts = [row("", `${seconds(from, width)} to ${seconds(to, width)} s`, timeOfDay(from))];
    for (const chart of all(".chart", level)) {
      const group = seriesRows(chart, column);
      const pointedAt = chart.contains(area);
      if (pointedAt && !group.hasChildNodes()) group.append(squareRow(area, column, height, target));
      if (!group.hasChildNodes()) continue;
      group.prepend(element("h4", "", chart.querySelector("b").textContent));
      group.classList.toggle("pointed", pointedAt);
      parts.push(group);
    }
    tooltip.replaceChildren(...parts);
  }

  function placeTooltip({ clientX, clientY }) {
    const { offsetWidth, offsetHeight } = tooltip;
    const fitsRight = clientX + offsetWidth + 40 < innerWidth;
    tooltip.style.left = `${fitsRight ? clientX + 20 : Math.max(clientX - offsetWidth - 20, 0)}px`;
    tooltip.style.top = `${Math.max(Math.min(clientY - 20, innerHeight - offsetHeight - 8), 0)}px`;
  }

  // Where the pointer is, from 0 to 1 across the plots, which all have the same edges.
  function across(area, event) {
    const box = area.getBoundingClientRect();
    return clamp((event.clientX - box.left) / box.width, 0, 1);
  }

  const timeAt = (share) => view.from + share * (view.to - view.from);

  function showCursor(from, to) {
    timeline.classList.add("pointing");
    timeline.style.setProperty("--cursor-from", Math.min(from, to));
    timeline.style.setProperty("--cursor-to", Math.max(from, to));
  }

  function hideCursor() {
    timeline.classList.remove("pointing");
    tooltip.hidden = true;
  }

  function onMove(area, event) {
    const share = across(area, event);
    const box = area.getBoundingClientRect();
    showCursor(dragStart ?? share, share);
    tooltip.hidden = dragStart !== null;
    if (tooltip.hidden) return;
    describe(area, timeAt(share), clamp((box.bottom - event.clientY) / box.height, 0, 1), event.target);
    placeTooltip(event);
  }

  function onRelease(area, event) {
    const [from, to] = [dragStart, across(area, event)];
    dragStart = null;
    if (from === null) return;
    if (Math.abs(to - from) * area.clientWidth < LEAST_DRAG_PIXELS) return onMove(area, event);
    hideCursor();
    zoom(timeAt(Math.min(from, to)), timeAt(Math.max(from, to)));
  }

  function cancelDrag() {
    dragStart = null;
    hideCursor();
  }

  for (const area of all(".area")) {
    area.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      dragStart = across(area, event);
      area.setPointerCapture(event.pointerId);
    });
    area.addEventListener("pointermove", (event) => onMove(area, event));
    area.addEventListener("pointerup", (event) => onRelease(area, event));
    area.addEventListener("pointercancel", cancelDrag);
    area.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideCursor());
    area.addEventListener("dblclick", showAll);
  }
  for (const link of all('a[href^="#place-"]', document))
    link.addEventListener("click", () => zoomToFinding(link.hash));
  zoomBar.querySelector("button").addEventListener("click", showAll);
  addEventListener("scroll", hideCursor);
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    cancelDrag();
    showAll();
  });

  tooltip.hidden = true;
  zoomBar.hidden = false;
  timeline.classList.add("live");
  zoomToFinding(location.hash);
})();
