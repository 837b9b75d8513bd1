// Opens the explanation of a request or a wait, which ioparse wrote into the page, in a dialog.
import { splitBar } from "./cells.js";
import { button, element } from "./dom.js";
import { requestFigures, waitFigures } from "./examples.js";
import { formatFigure, formatMoment } from "./format.js";
import { stateAround } from "./selection.js";
import { changeState } from "./state.js";

export const NO_EXPLANATION = { request: null, wait: null };

function findExample(slices, table, id) {
  return slices.rows.filter((row) => row.table === table).flatMap((row) => row.entries)
    .flatMap((entry) => entry.examples).find((example) => String(example.id) === id);
}

const fact = (lead, ...text) => element("p", { class: "lead" }, element("b", {}, lead), element("span", {}, ...text));

function requestFacts(slices, example) {
  const request = requestFigures(slices, example);
  const device = slices.devices.find((each) => each.device === request.device);
  const times = ["queue", "service", "flush"].filter((name) => request[`${name}_ns`] !== null)
    .map((name) => `${name} ${formatFigure("ns", request[`${name}_ns`])}`).join(", ");
  return [
    fact("Request", `a ${request.op} of ${formatFigure("sectors", request.sectors)} by ${request.party} at sector ${
      request.sector} of ${device.name ?? device.device}, at ${formatMoment(request.start_ns)}`),
    fact("Time", formatFigure("ns", request.latency_ns), times && `: ${times}`),
    ...request.error ? [fact("Error", request.error)] : [],
    ...request.split ? [splitBar(request.split)] : [],
  ];
}

function waitFacts(slices, example) {
  const wait = waitFigures(slices, example);
  return [fact("Wait", `of ${wait.party}, from ${formatMoment(wait.start_ns)}`),
    fact("What", `${wait.reason}, for ${formatFigure("ns", wait.duration_ns)}`)];
}

// The page has room to explain only some. Of the others it gives what the slices know.
function standIn(slices, kind, id, example) {
  const isId = /^\d+$/.test(id);
  return element("article", {},
    element("h3", {}, `${kind === "wait" ? "Wait" : "Request"} ${id}`),
    ...example ? (kind === "wait" ? waitFacts : requestFacts)(slices, example) : [],
    element("p", { class: "note" }, `This page does not explain this ${kind}.`, ...isId ? [" With the trace at hand, ",
      element("code", {}, `${slices.explain_command.trim()} ${kind === "wait" ? "--wait " : ""}${id}`), " does."] : []));
}

function zoomButton(slices, fromNs, toNs) {
  const marginNs = (toNs - fromNs) / 2;
  return button("Show on the timeline", () => {
    changeState({ ...NO_EXPLANATION, ...stateAround(slices, fromNs - marginNs, toNs + marginNs) });
    document.getElementById("timeline").scrollIntoView();
  });
}

export function createDialog() {
  const dialog = document.body.appendChild(element("dialog", { "aria-labelledby": "dialog-title" }));
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    changeState(NO_EXPLANATION);
  });
  dialog.addEventListener("click", (event) => event.target === dialog && changeState(NO_EXPLANATION));
  return dialog;
}

export function showExplanation(dialog, slices, state) {
  const kind = Object.keys(NO_EXPLANATION).find((key) => state.get(key));
  dialog.close();
  if (!kind) return;
  const id = state.get(kind);
  const written = document.getElementById(`${kind}=${id}`)?.cloneNode(true);
  const example = written ? null : findExample(slices, kind === "wait" ? "waits" : "io", id);
  const article = written ?? standIn(slices, kind, id, example);
  const span = written ? [Number(written.dataset.start), Number(written.dataset.end)]
    : example && [example.start_ns, example.start_ns + example.latency_ns];
  article.removeAttribute("id");
  article.querySelector("h3").id = "dialog-title";
  dialog.replaceChildren(element("div", {},
    element("p", { class: "actions" }, ...span ? [zoomButton(slices, ...span)] : [],
      button("Close", () => changeState(NO_EXPLANATION), { autofocus: "" })), article));
  dialog.showModal();
}
