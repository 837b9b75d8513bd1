// Adds up a selection's slices into objects with the keys of the report's JSON, so that the tables
// can read them by the same columns. A key that is missing is of a figure that cannot be summed.
import { Distribution } from "./distribution.js";
import { slowestOf } from "./examples.js";
import { NS_PER_S } from "./format.js";
import { Totals, totalsBy } from "./slices.js";

const OPS_WITH_BIOS = ["read", "write", "discard"];
const OPS_WITH_DATA = ["read", "write"];
const OUTCOMES = ["completed", "unfinished", "lost"];
const BYTES_IN_SECTOR = 512;

const ratio = (part, whole) => (whole > 0 ? part / whole : null);
const objectOf = (keys, valueOf) => Object.fromEntries(keys.map((key) => [key, valueOf(key)]));
// Each property is computed when it is first read, since a folded device needs few of them.
const lazily = (makers) => Object.defineProperties({}, objectOf(Object.keys(makers), (key) => {
  let value;
  return { get: () => (value ??= makers[key]()) };
}));
const sumBy = (items, valueOf) => items.reduce((sum, item) => sum + valueOf(item), 0);

// Returns a function that sums a measure over some operations, or by default over those with bios.
function measuresOf(rows, edges) {
  const byOp = totalsBy(rows, edges, (row) => row.op);
  const sums = new Map();
  const measure = (name, ops = OPS_WITH_BIOS) => {
    const parts = byOp.filter((totals) => ops.includes(totals.key));
    const key = `${name} ${parts.map((totals) => totals.key)}`;
    if (!sums.has(key)) sums.set(key, Distribution.sumOf(parts.map((totals) => totals.of(name))));
    return sums.get(key);
  };
  return Object.assign(measure, { byOp, ops: byOp.map((totals) => totals.key) });
}

function seekFigures(measure, order) {
  const [steps, seeks] = [measure(`${order}_steps`).count, measure(`${order}_seeks`)];
  return {
    count: steps,
    contiguous_share: ratio(steps - seeks.count, steps),
    distance_sectors: seeks,
    backward_sectors: measure(`${order}_backward`),
  };
}

function outcomeFigures(measure) {
  const requests = objectOf(OUTCOMES, (name) => measure(name, measure.ops).count);
  return { ...requests, seen: requests.completed + requests.unfinished + requests.lost };
}

function mergeFigures(measure) {
  const bios = measure("bios_in_request");
  return {
    ...objectOf(["back", "front", "request", "silent"], (kind) => measure(kind).sum),
    bios_per_request: ratio(bios.sum, bios.count),
    bios_in_request: bios,
  };
}

const operationFigures = (slices, totals) => ({
  latency_ns: objectOf(slices.spans, (span) => totals.of(span)),
  bio_bytes: totals.of("bio_bytes"),
  request_bytes: totals.of("request_bytes"),
});

function timeShares(measure) {
  const parts = [measure("queue").sum, measure("service").sum - measure("unsplit_service").sum,
    measure("flush").sum - measure("unsplit_flush").sum];
  return measure("queue").count ? parts : null;
}

function deviceFigures(slices, selection, device) {
  const rows = selection.rows.filter((row) => row.table === "io" && row.device === device.device);
  const measure = measuresOf(rows, selection.edges);
  const seconds = device.completions_recorded ? (selection.slicedNs[1] - selection.slicedNs[0]) / NS_PER_S : 0;
  return lazily({
    rows: () => rows,
    examples: () => measure.byOp.flatMap((totals) => totals.examples),
    totals: () => ({ requests: measure("completed").count }),
    iops: () => ratio(measure("completed").count, seconds),
    bytes_per_second: () => ratio(sumBy(OUTCOMES, (name) => measure(name, OPS_WITH_DATA).sum) * BYTES_IN_SECTOR, seconds),
    latency: () => (measure("total").count ? measure("total") : measure("service")),
    latency_ns: () => objectOf(slices.spans, (span) => measure(span)),
    added_ns: () => measure("added"),
    split: () => timeShares(measure),
    bio_bytes: () => measure("bio_bytes", OPS_WITH_DATA),
    request_bytes: () => measure("request_bytes", OPS_WITH_DATA),
    operations: () => Object.fromEntries(measure.byOp.map((totals) => [totals.key, operationFigures(slices, totals)])),
    merges: () => mergeFigures(measure),
    seeks: () => objectOf(["queued", "issued", "completed"], (order) => seekFigures(measure, order)),
    bios: () => ({ queued: measure("bio_splits", measure.ops).count }),
    requests: () => outcomeFigures(measure),
    errors: () => measure("failed", measure.ops).count,
    splits: () => measure("bio_splits", measure.ops).sum,
    requeues: () => measure("requeues", measure.ops).sum,
  });
}

export const figuresByDevice = (slices, selection) => new Map(slices.devices
  .filter(({ device }) => device === (selection.device || device))
  .map((device) => [device.device, deviceFigures(slices, selection, device)]));

// Returns each key of some rows, with a function as measuresOf() gives.
function measuresBy(rows, edges, key) {
  return [...new Set(rows.map((row) => row[key]))]
    .map((value) => [value, measuresOf(rows.filter((row) => row[key] === value), edges)]);
}

export function partyFigures(slices, selection, device) {
  const parties = measuresBy(device.rows, selection.edges, "party").map(([party, measure]) => ({
    party: slices.parties[party].title,
    requests: measure("completed").count,
    share: ratio(measure("completed").count, device.totals.requests),
    sectors_read: measure("completed", ["read"]).sum,
    sectors_written: measure("completed", ["write"]).sum,
    sectors_discarded: measure("completed", ["discard"]).sum,
    mean_ns: measure("latency").mean,
    max_ns: measure("latency").max,
  })).filter((party) => party.requests);
  const moved = (party) => party.sectors_read + party.sectors_written;
  const allMoved = Math.max(sumBy(parties, moved), 1);
  const weight = (party) => Math.max(party.share, moved(party) / allMoved);
  return parties.sort((a, b) => weight(b) - weight(a));
}

// I/O that passes through several devices counts once, at the highest of those selected.
export function fileFigures(slices, selection) {
  const rows = selection.rows.filter((row) => row.table === "files" && (selection.device || !row.is_beneath));
  const moved = (file) => file.disk_read_bytes + file.disk_write_bytes;
  return measuresBy(rows, selection.edges, "item").map(([item, measure]) => ({
    holders: null,
    ...slices.files[item],
    requests: measure("requests").count,
    disk_read_bytes: measure("sectors", ["read"]).sum * BYTES_IN_SECTOR,
    disk_write_bytes: measure("sectors", ["write"]).sum * BYTES_IN_SECTOR,
    mean_ns: measure("latency").mean,
    p99_ns: measure("latency").p99,
    max_ns: measure("latency").max,
  })).filter((file) => file.requests).sort((a, b) => moved(b) - moved(a));
}

export function layerFigures(slices, selection, devices, place) {
  const layer = slices.stack[place];
  const device = devices.get(layer.device);
  if (!device) return selection.device ? null : { requests: null, mean_ns: null, added_ns: null };
  const flow = new Totals(selection.rows.filter((row) => row.table === "stack" && row.item === place), selection.edges);
  const meanNs = layer.depth ? flow.of("latency").mean : device.latency_ns.total.mean;
  return {
    requests: layer.depth ? flow.of("requests").count : device.requests.completed,
    mean_ns: meanNs,
    added_ns: slices.stack[place + 1]?.depth > layer.depth || device.added_ns.count ? device.added_ns.mean : meanNs,
  };
}

export function blockedFigures(slices, selection) {
  const rows = selection.rows.filter((row) => row.table === "waits");
  const totals = totalsBy(rows, selection.edges, (row) => `${row.party} ${row.reason}`).filter((each) => each.examples.length);
  const figures = totals.map((each) => {
    const [{ row, id }] = slowestOf(each.examples);
    const { count, sum, max } = each.of("blocked");
    return { row, party: slices.parties[row.party].title, reason: row.reason, count, total_ns: sum, max_ns: max, slowest_id: id };
  });
  for (const each of figures) {
    each.partyNs = sumBy(figures.filter((other) => other.row.party === each.row.party), (other) => other.total_ns);
    each.share = ratio(each.total_ns, each.partyNs);
  }
  return figures.sort((a, b) =>
    a.row.is_kernel - b.row.is_kernel || b.partyNs - a.partyNs || a.row.party - b.row.party || b.total_ns - a.total_ns);
}
