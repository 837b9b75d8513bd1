// Reads the slices that ioparse embedded, and adds them up. analyze/stats/time_slices.h gives the format
// of a row's text, and analyze/views/report/slices/private.h that of the rest.
import { Distribution, bucketOf } from "./distribution.js";

const FIRST_DIGIT = "?".charCodeAt(0);
const MORE_DIGITS = 32;

class NumberReader {
  at = 0;

  constructor(text) { this.text = text; }
  get isDone() { return this.at >= this.text.length; }

  take() {
    let number = 0;
    for (let scale = 1; ; scale *= MORE_DIGITS) {
      const digit = this.text.charCodeAt(this.at++) - FIRST_DIGIT;
      number += digit % MORE_DIGITS * scale;
      if (!(digit >= MORE_DIGITS)) return number;
    }
  }
}

function readMeasure(reader) {
  const count = reader.take();
  const min = reader.take();
  const max = min + (count > 1 ? reader.take() : 0);
  if (count <= 2 || max === min)
    return { count, min, max, sum: min * (count - 1) + max, buckets: [bucketOf(min), count - 1, bucketOf(max), 1] };
  const measure = { count, min, max, sum: reader.take(), buckets: [] };
  for (let inBucket, bucket = 0; (inBucket = reader.take());) measure.buckets.push(bucket += reader.take(), inBucket);
  return measure;
}

function readEntry(reader, row, table) {
  const entry = { position: reader.take(), measures: table.measures.map(() => null), examples: [] };
  for (let present = reader.take(), i = 0; present; present = Math.floor(present / 2), i++)
    if (present % 2) entry.measures[i] = readMeasure(reader);
  for (let left = reader.take(); left; left--) {
    const example = { row };
    for (const field of table.fields) example[field] = reader.take();
    entry.examples.push(example);
  }
  return entry;
}

// Returns null on a page that has no slices, such as a comparison.
export function readSlices() {
  const source = document.getElementById("slices");
  const slices = source && JSON.parse(source.textContent);
  for (const row of slices?.rows ?? []) {
    row.names = slices.tables[row.table].measures;
    row.entries = [];
    for (const reader = new NumberReader(row.text); !reader.isDone;)
      row.entries.push(readEntry(reader, row, slices.tables[row.table]));
  }
  return slices;
}

export function nearestEdge(slices, ns) {
  const edges = slices.edges_ns;
  const after = edges.findIndex((edge) => edge >= ns);
  if (after < 0) return edges.length - 1;
  return after && ns - edges[after - 1] < edges[after] - ns ? after - 1 : after;
}

// Returns the edges around a window, by their numbers. There is at least one slice between them.
export function edgesAround(slices, fromNs, toNs) {
  const edges = slices.edges_ns;
  return [Math.max(edges.findLastIndex((edge) => edge <= fromNs), 0),
    toNs < edges.at(-1) ? edges.findIndex((edge) => edge >= toNs) : edges.length - 1];
}

// Returns the numbers of the two edges that come nearest to a window.
export function nearestEdges(slices, fromNs, toNs) {
  const [first, last] = [nearestEdge(slices, fromNs), nearestEdge(slices, toNs)];
  return first < last ? [first, last] : edgesAround(slices, fromNs, toNs);
}

// This holds what some rows had between two edges. A measure is added up when it is first asked for.
export class Totals {
  #entries;
  #names;
  #sums = new Map();

  constructor(rows, [first, last]) {
    this.#names = rows[0]?.names ?? [];
    this.#entries = rows.flatMap((row) => row.entries.filter(({ position }) => position >= 2 * first && position <= 2 * last));
  }

  get examples() { return this.#entries.flatMap((entry) => entry.examples); }

  of(name) {
    if (!this.#sums.has(name)) {
      const sum = new Distribution();
      const place = this.#names.indexOf(name);
      for (const { measures } of this.#entries) if (measures[place]) sum.add(measures[place]);
      this.#sums.set(name, sum);
    }
    return this.#sums.get(name);
  }
}

// Returns a list of each key's Totals, in which `key` tells the rows of a group from the others.
export function totalsBy(rows, edges, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(keyOf(row))) groups.set(keyOf(row), []);
    groups.get(keyOf(row)).push(row);
  }
  return [...groups].map(([key, group]) => Object.assign(new Totals(group, edges), { key }));
}
