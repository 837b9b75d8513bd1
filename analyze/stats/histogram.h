/*
 * Holds a distribution of non-negative integers. The count, minimum, mean and maximum are exact,
 * and percentiles are within 0.8%. Values of at most seven significant bits, such as the usual I/O
 * sizes, come back exactly. A zeroed histogram is empty, and buckets are allocated only for the
 * range of values seen.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

/* The extra bucket keeps a value from being rounded up into the next power of two. */
#define HISTOGRAM_PRECISION_BITS 6
#define HISTOGRAM_OCTAVE_BUCKETS ((1 << HISTOGRAM_PRECISION_BITS) + 1)

struct histogram {
	uint64_t *buckets;
	uint32_t first_bucket; /* the number of buckets[0] */
	uint32_t bucket_count;
	uint64_t count;
	uint64_t sum_low, sum_high;
	int64_t min, max; /* 0 while empty */
	uint64_t range;   /* max - min + 1, or 0 while empty: one comparison tests all three */
};

/* `value` is at most INT64_MAX. */
static inline uint32_t histogram_bucket_of(uint64_t value)
{
	uint32_t shift = (63 ^ __builtin_clzll(value | 1 << HISTOGRAM_PRECISION_BITS)) -
			 HISTOGRAM_PRECISION_BITS;

	return shift * HISTOGRAM_OCTAVE_BUCKETS + ((uint32_t)(value * 2 >> shift) + 1) / 2;
}

/* This is the slow path of histogram_add(). It extends the minimum or maximum to `value`. */
int histogram_widen(struct histogram *histogram, int64_t value);

/* Ignores a negative value, such as TIME_ABSENT. Returns 0 or -ENOMEM, so results can be ORed. */
static inline int histogram_add(struct histogram *histogram, int64_t value)
{
	if (unlikely((uint64_t)value - histogram->min >= histogram->range)) {
		if (value < 0)
			return 0;
		if (histogram_widen(histogram, value))
			return -ENOMEM;
	}
	histogram->buckets[histogram_bucket_of(value) - histogram->first_bucket]++;
	histogram->count++;
	if (unlikely(__builtin_add_overflow(histogram->sum_low, (uint64_t)value,
					    &histogram->sum_low)))
		histogram->sum_high++;
	return 0;
}

#define REPEAT_RETRY_VALUES 64

/* This is faster for values under 2^48 that mostly repeat, as sizes do. */
struct repeating_histogram {
	struct histogram histogram; /* lacks the latest repeats */
	int64_t value;
	uint16_t times;
};

/* This is the slow path of repeating_histogram_add(). It moves the repeats into the histogram. */
int repeating_histogram_flush(struct repeating_histogram *repeating);
/* Adds all the values of `repeating` to `histogram`. */
int histogram_merge_repeating(struct histogram *histogram,
			      const struct repeating_histogram *repeating);

static inline int repeating_histogram_add(struct repeating_histogram *repeating, int64_t value)
{
	if (likely(value == repeating->value && repeating->times < UINT16_MAX)) {
		repeating->times++;
		return 0;
	}
	/* Another value is adopted only now and then, since a flush at every change is slow. */
	if (unlikely(repeating->histogram.count % REPEAT_RETRY_VALUES == 0)) {
		if (repeating_histogram_flush(repeating))
			return -ENOMEM;
		repeating->value = value;
	}
	return histogram_add(&repeating->histogram, value);
}

int histogram_merge(struct histogram *histogram, const struct histogram *other);
/* Empties it and keeps its buckets, for use in the next interval. */
void histogram_reset(struct histogram *histogram);
/* Empties it and frees its buckets. */
void histogram_free(struct histogram *histogram);

double histogram_sum(const struct histogram *histogram);
/* Returns the mean rounded to the nearest integer, or -1 if the histogram is empty. */
int64_t histogram_mean(const struct histogram *histogram);
/* Returns the least value that `percent` of the values do not exceed, or -1 if it is empty. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);
/* Counts the values under `limit`. Unless that is a power of two, it rounds down to a bucket. */
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit);
