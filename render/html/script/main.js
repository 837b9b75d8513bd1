// Starts the script. The page is complete without it, for the whole trace.
import { createBar, labelSheets, updateBar } from "./bar.js";
import { Cursor } from "./cursor.js";
import { all, element } from "./dom.js";
import { createDialog, showExplanation } from "./explanations.js";
import { figuresByDevice } from "./figures.js";
import { updateHistograms } from "./histograms.js";
import { KEY_HELP, listenToKeys } from "./keyboard.js";
import { addContents, followLink, linkFindings, linkNames } from "./links.js";
import { listenToPointer } from "./pointer.js";
import { NO_WINDOW, readSelection } from "./selection.js";
import { readSlices } from "./slices.js";
import { sortTables, startSorting } from "./sorting.js";
import { announceState, changeState, onState, readState } from "./state.js";
import { rememberTables, updateTables } from "./tables.js";
import { dimCharts, watchChartWidth, zoomCharts } from "./zoom.js";

function showDevices(selection) {
  for (const part of all("[data-device]")) {
    part.hidden = Boolean(selection.device) && part.dataset.device !== selection.device;
    if (part.dataset.device === selection.device) part.open = true;
  }
  for (const section of all("section:has(> [data-device])"))
    section.classList.toggle("lacks-device", all("[data-device]", section).every((part) => part.hidden));
}

function startCharts(slices, slowRequests) {
  const cursor = new Cursor(slices, slowRequests);
  document.querySelector("#timeline > h2").after(element("p", { id: "key-help", class: "note" }, KEY_HELP));
  for (const area of all(".area")) {
    listenToPointer(area, cursor, slices);
    listenToKeys(area, cursor, slices);
  }
  watchChartWidth();
  onState(() => cursor.hide());
  addEventListener("scroll", () => document.activeElement.matches(".area:focus-visible") || cursor.hide());
}

function startSelecting(slices) {
  const hasCharts = Boolean(document.querySelector(".area"));
  const dialog = createDialog();
  const drawnParts = new Map(); // This tells whether each device's fold shows the selection yet.
  let shown = {};

  function showSelection(state) {
    const selection = readSelection(slices, state);
    const key = JSON.stringify([selection.fromNs, selection.toNs, selection.device, selection.party, selection.op]);
    document.body.classList.toggle("selected", selection.isActive);
    updateBar(slices, selection);
    if (key !== shown.key) {
      shown = { key, selection, devices: figuresByDevice(slices, selection) };
      showDevices(selection);
      drawSelection();
    }
    linkNames(slices, selection);
    showExplanation(dialog, slices, state);
  }

  function drawSelection() {
    const { selection, devices } = shown;
    for (const part of all("details[data-device]")) drawnParts.set(part, part.open);
    updateTables(slices, selection, devices);
    updateHistograms(selection, devices);
    dimCharts(slices, selection);
    if (hasCharts) zoomCharts(selection);
  }

  function drawUnfolded({ target }) {
    if (!target.open || drawnParts.get(target) !== false) return;
    drawSelection();
    linkNames(slices, shown.selection);
    sortTables(readState());
  }

  createBar(slices);
  rememberTables();
  linkFindings(slices);
  if (hasCharts) startCharts(slices, (device) => shown.devices.get(device)?.examples ?? []);
  onState(showSelection);
  document.addEventListener("toggle", drawUnfolded, true);
  addEventListener("beforeprint", labelSheets);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !dialog.open && !event.target.matches("select")) changeState(NO_WINDOW);
  });
}

function startPage() {
  const slices = readSlices();
  document.body.classList.add("live");
  addContents();
  startSorting();
  if (slices) startSelecting(slices);
  onState(sortTables);
  announceState();
  addEventListener("hashchange", announceState);
  addEventListener("click", followLink);
  // Paper has no way to unfold the evidence.
  addEventListener("beforeprint", () => {
    for (const fold of all("details:not([data-device], #explanations details)")) fold.open = true;
  });
}

startPage();
