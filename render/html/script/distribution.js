// The sum of histograms, with the buckets and percentiles of analyze/stats/histogram.h.
import { clamp } from "./dom.js";

const PRECISION_BITS = 6;
const OCTAVE_BUCKETS = 2 ** PRECISION_BITS + 1;

export function bucketOf(value) {
  const shift = Math.max(Math.floor(Math.log2(value)) - PRECISION_BITS, 0);
  return shift * OCTAVE_BUCKETS + Math.floor((Math.floor(value * 2 / 2 ** shift) + 1) / 2);
}

const shiftOf = (bucket) => Math.max(Math.floor((bucket + 1) / OCTAVE_BUCKETS) - 1, 0);
const middleOf = (bucket) => (bucket - shiftOf(bucket) * OCTAVE_BUCKETS) * 2 ** shiftOf(bucket);

// The last bucket of an octave holds values that round up to the next power of two.
const octaveOf = (bucket) =>
  (shiftOf(bucket) ? shiftOf(bucket) + PRECISION_BITS : Math.floor(Math.log2(Math.max(bucket, 1))));

// Its properties are those of a summary in the report's JSON.
export class Distribution {
  count = 0;
  sum = 0;
  min = null;
  max = null;
  parts = []; // These are the slices' measures and the other distributions that it is the sum of.
  #counts = null;

  static sumOf(distributions) {
    const filled = distributions.filter((other) => other.count);
    if (filled.length === 1) return filled[0];
    const sum = new Distribution();
    for (const other of filled) sum.add(other);
    return sum;
  }

  // Takes another distribution, or one slice's measure.
  add(other) {
    if (!other.count) return;
    this.min = this.count ? Math.min(this.min, other.min) : other.min;
    this.max = Math.max(this.max, other.max);
    this.count += other.count;
    this.sum += other.sum;
    this.parts.push(other);
  }

  // A measure has a flat list of buckets and their counts.
  addBucketsTo(counts) {
    for (const part of this.parts) {
      const { buckets } = part;
      if (!buckets) part.addBucketsTo(counts);
      else for (let i = 0; i < buckets.length; i += 2) counts[buckets[i]] += buckets[i + 1];
    }
    return counts;
  }

  // Buckets are added up only on demand, since most sums need none.
  get counts() {
    return this.#counts ??= this.addBucketsTo(new Float64Array(bucketOf(this.max) + OCTAVE_BUCKETS));
  }

  percentile(percent) {
    const rank = Math.ceil(this.count * percent / 100 - 1e-6);
    if (rank <= 1) return this.min;
    if (rank >= this.count) return this.max;
    const counts = this.counts;
    let bucket = 0;
    for (let seen = counts[0]; seen < rank;) seen += counts[++bucket];
    return clamp(middleOf(bucket), this.min, this.max);
  }

  // Returns the count for each power of two, by its exponent.
  octaves() {
    const octaves = [];
    const counts = this.counts;
    for (let bucket = 0; bucket < counts.length; bucket++)
      if (counts[bucket]) octaves[octaveOf(bucket)] = (octaves[octaveOf(bucket)] ?? 0) + counts[bucket];
    return octaves;
  }

  get mean() { return this.count ? Math.round(this.sum / this.count) : null; }
  get p50() { return this.percentile(50); }
  get p90() { return this.percentile(90); }
  get p99() { return this.percentile(99); }
  get p999() { return this.percentile(99.9); }
}
