// The slow requests and waits that the slices keep, with the keys of the report's JSON.
import { Totals } from "./slices.js";

const MAX_LISTED = 10;

// An example stores a span plus one, so that 0 can mean that it is unknown.
export function requestFigures(slices, example) {
  const spans = Object.fromEntries(["total_ns", "queue_ns", "service_ns", "flush_ns"]
    .map((key) => [key, example[key] ? example[key] - 1 : null]));
  return {
    ...example,
    ...spans,
    device: example.row.device,
    op: example.row.op,
    party: slices.parties[example.party].title,
    error: slices.errors[example.error] ?? null,
    split: spans.queue_ns === null ? null : [spans.queue_ns, spans.service_ns, spans.flush_ns],
  };
}

export const waitFigures = (slices, example) =>
  ({ ...example, party: slices.parties[example.row.party].title, reason: example.row.reason, duration_ns: example.latency_ns });

export const longestWaits = (selection) =>
  slowestOf(new Totals(selection.rows.filter((row) => row.table === "waits" && !row.is_kernel), selection.edges).examples);

const slowerFirst = (a, b) => b.latency_ns - a.latency_ns || a.start_ns - b.start_ns || a.id - b.id;

export function slowestOf(examples) {
  const slowest = [];
  for (const example of examples)
    if (slowest.length < MAX_LISTED || slowerFirst(example, slowest.at(-1)) < 0) {
      slowest.push(example);
      slowest.sort(slowerFirst).splice(MAX_LISTED);
    }
  return slowest;
}
