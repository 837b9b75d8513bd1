// Turns the URL's state into the window and the rows of slices that the reader has selected.
import { NS_PER_S, exactSeconds } from "./format.js";
import { edgesAround, nearestEdges } from "./slices.js";
import { changeState } from "./state.js";

export const FILTERS = { device: "device", party: "process", op: "operation" };
export const NO_WINDOW = { start: null, end: null };
export const NO_SELECTION = { ...NO_WINDOW, device: null, party: null, op: null };

// A window that the reader draws moves to the slices' edges if they are within this part of it.
const MAX_SNAP_SHARE = 0.03;

function readTime(state, key, complaints) {
  const text = state.get(key)?.trim();
  if (/^(\d+\.?\d*|\.\d+) ?s?$/.test(text)) return Math.round(parseFloat(text) * NS_PER_S);
  if (text) complaints.push(`The ${key} "${text}" is not a number of seconds.`);
  return null;
}

function readWindow(slices, state, complaints) {
  const whole = { fromNs: slices.edges_ns[0], toNs: slices.edges_ns.at(-1) };
  const fromNs = Math.max(readTime(state, "start", complaints) ?? 0, whole.fromNs);
  const toNs = Math.min(readTime(state, "end", complaints) ?? Infinity, whole.toNs);
  if (fromNs < toNs) return { fromNs, toNs, isZoomed: fromNs > whole.fromNs || toNs < whole.toNs };
  if (whole.fromNs < whole.toNs)
    complaints.push(`The window must start before it ends, within ${exactSeconds(whole.fromNs)} to ${
      exactSeconds(whole.toNs)} s.`);
  return { ...whole, isZoomed: false };
}

// A party is chosen by its title. A bare name chooses every party of that name.
export function matchingParties(slices, wanted) {
  const numbersBy = (key) => slices.parties.flatMap((party, number) => (party[key] === wanted ? [number] : []));
  const numbers = numbersBy("title").length ? numbersBy("title") : numbersBy("name");
  return numbers.filter((number) => !number || slices.parties[number].is_leading);
}

export function readSelection(slices, state) {
  const complaints = [];
  const span = readWindow(slices, state, complaints);
  const edges = nearestEdges(slices, span.fromNs, span.toNs);
  const device = slices.devices.find((each) => each.name && each.name === state.get("device"))?.device ?? state.get("device");
  const [party, op] = [state.get("party"), state.get("op")];
  const parties = matchingParties(slices, party);

  if (device && !slices.devices.some((each) => each.device === device))
    complaints.push(`This page has no device "${device}".`);
  if (party && !parties.length) complaints.push(`This page does not tell "${party}" from the other processes.`);
  if (op && !slices.rows.some((row) => row.op === op)) complaints.push(`This page has no operation "${op}".`);
  return {
    ...span, edges, device, party, parties, op, complaints,
    isActive: Boolean(span.isZoomed || device || party || op),
    slicedNs: edges.map((edge) => slices.edges_ns[edge]),
    rows: slices.rows.filter((row) => (!device || row.device === device || row.upper === device) &&
      (!op || row.op === op) && (!party || parties.includes(row.party))),
  };
}

const windowState = ([fromNs, toNs]) => ({ start: exactSeconds(fromNs), end: exactSeconds(toNs) });

// Returns the state of the least run of slices that holds a window, which may be a mere moment.
export function stateAround(slices, fromNs, toNs) {
  return windowState(edgesAround(slices, fromNs - (fromNs === toNs), toNs).map((edge) => slices.edges_ns[edge]));
}

export function selectWindow(slices, fromNs, toNs) {
  const [firstNs, lastNs] = [slices.edges_ns[0], slices.edges_ns.at(-1)];
  const wanted = [Math.max(fromNs, firstNs), Math.min(toNs, lastNs)];
  const spanNs = wanted[1] - wanted[0];
  const stepNs = 10 ** Math.max(Math.floor(Math.log10(spanNs / 100)), 0);
  const ends = nearestEdges(slices, ...wanted).map((edge, i) => {
    const isNear = Math.abs(slices.edges_ns[edge] - wanted[i]) <= spanNs * MAX_SNAP_SHARE;
    return isNear ? slices.edges_ns[edge] : Math.round(wanted[i] / stepNs) * stepNs;
  });
  if (ends[0] <= firstNs && ends[1] >= lastNs) changeState(NO_WINDOW);
  else if (ends[0] < ends[1]) changeState(windowState(ends));
}
