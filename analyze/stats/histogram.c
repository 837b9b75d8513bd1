#include "analyze/stats/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GROWTH_STEP 16u

static int64_t bucket_middle(uint32_t bucket)
{
	uint32_t shift = MAX((bucket + 1) / HISTOGRAM_OCTAVE_BUCKETS, 1) - 1;

	return MIN((uint64_t)(bucket - shift * HISTOGRAM_OCTAVE_BUCKETS) << shift, INT64_MAX);
}

static int cover_bucket(struct histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket - bucket % GROWTH_STEP, end = first + GROWTH_STEP;
	uint64_t *buckets;

	if (bucket - histogram->first_bucket < histogram->bucket_count)
		return 0;
	if (histogram->buckets) {
		first = MIN(first, histogram->first_bucket);
		end = MAX(end, histogram->first_bucket + histogram->bucket_count);
	}
	buckets = calloc(end - first, sizeof(*buckets));
	if (!buckets)
		return -ENOMEM;
	if (histogram->buckets)
		memcpy(buckets + (histogram->first_bucket - first), histogram->buckets,
		       histogram->bucket_count * sizeof(*buckets));
	free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first_bucket = first;
	histogram->bucket_count = end - first;
	return 0;
}

int histogram_widen(struct histogram *histogram, int64_t value)
{
	if (cover_bucket(histogram, histogram_bucket_of(value)))
		return -ENOMEM;
	histogram->min = histogram->range ? MIN(histogram->min, value) : value;
	histogram->max = MAX(histogram->max, value);
	histogram->range = (uint64_t)(histogram->max - histogram->min) + 1;
	return 0;
}

static void add_to_sum(struct histogram *histogram, uint64_t addend)
{
	histogram->sum_low += addend;
	histogram->sum_high += histogram->sum_low < addend;
}

static int add_repeats(struct histogram *histogram, const struct repeating_histogram *repeating)
{
	uint64_t times = repeating->times;

	if (!times)
		return 0;
	if (histogram_add(histogram, repeating->value))
		return -ENOMEM;
	histogram->buckets[histogram_bucket_of(repeating->value) - histogram->first_bucket] +=
		times - 1;
	histogram->count += times - 1;
	add_to_sum(histogram, repeating->value * (times - 1));
	return 0;
}

int repeating_histogram_flush(struct repeating_histogram *repeating)
{
	int result = add_repeats(&repeating->histogram, repeating);

	repeating->times = 0;
	return result;
}

int histogram_merge_repeating(struct histogram *histogram,
			      const struct repeating_histogram *repeating)
{
	return histogram_merge(histogram, &repeating->histogram)
		       ?: add_repeats(histogram, repeating);
}

int histogram_merge(struct histogram *histogram, const struct histogram *other)
{
	uint32_t first = histogram_bucket_of(other->min), last = histogram_bucket_of(other->max);

	if (!other->count)
		return 0;
	if (histogram_widen(histogram, other->max) || histogram_widen(histogram, other->min))
		return -ENOMEM;
	for (uint32_t bucket = first; bucket <= last; bucket++)
		histogram->buckets[bucket - histogram->first_bucket] +=
			other->buckets[bucket - other->first_bucket];
	histogram->count += other->count;
	histogram->sum_high += other->sum_high;
	add_to_sum(histogram, other->sum_low);
	return 0;
}

void histogram_reset(struct histogram *histogram)
{
	uint32_t first = histogram_bucket_of(histogram->min);

	if (histogram->count)
		memset(histogram->buckets + (first - histogram->first_bucket), 0,
		       (histogram_bucket_of(histogram->max) - first + 1) * sizeof(uint64_t));
	*histogram = (struct histogram){ .buckets = histogram->buckets,
					 .first_bucket = histogram->first_bucket,
					 .bucket_count = histogram->bucket_count };
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->buckets);
	*histogram = (struct histogram){ 0 };
}

double histogram_sum(const struct histogram *histogram)
{
	return ldexp(histogram->sum_high, 64) + histogram->sum_low;
}

/* This is long division, because 32-bit hosts have no 128-bit integers. */
int64_t histogram_mean(const struct histogram *histogram)
{
	uint64_t remainder = histogram->sum_high, mean = 0;

	if (!histogram->count)
		return -1;
	for (int bit = 63; bit >= 0; bit--) {
		remainder = remainder << 1 | (histogram->sum_low >> bit & 1);
		if (remainder >= histogram->count) {
			remainder -= histogram->count;
			mean |= UINT64_C(1) << bit;
		}
	}
	return mean + (remainder * 2 >= histogram->count);
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	/* 99.9 has no exact binary form, which must not push a whole rank up to the next. */
	uint64_t rank = ceil(histogram->count * percent / 100 - 1e-6), seen = 0;
	uint32_t at = 0;
	int64_t middle;

	if (!histogram->count)
		return -1;
	if (rank <= 1)
		return histogram->min;
	if (rank >= histogram->count)
		return histogram->max;
	while ((seen += histogram->buckets[at]) < rank)
		at++;
	middle = bucket_middle(histogram->first_bucket + at);
	return MAX(histogram->min, MIN(middle, histogram->max));
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit)
{
	uint32_t end = histogram_bucket_of(limit);
	uint64_t count = 0;

	if (limit > (uint64_t)histogram->max)
		return histogram->count;
	for (uint32_t at = 0; at < histogram->bucket_count && histogram->first_bucket + at < end;
	     at++)
		count += histogram->buckets[at];
	return count;
}
