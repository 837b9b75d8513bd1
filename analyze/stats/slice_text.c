#include "analyze/stats/slice_text.h"

#include <string.h>

#include "base/array.h"

#define FIRST_DIGIT '?'
#define DIGIT_BITS 5
#define MORE_DIGITS (1 << DIGIT_BITS)
#define MAX_DIGITS 13

/* A few buckets cost little, and those of sizes are the very values that a reader expects. */
#define MAX_UNGROUPED_BUCKETS 8
/* Below this bucket each value has one of its own, and an octave has fewer than the usual. */
#define MIN_GROUPED_BUCKET (2 * HISTOGRAM_OCTAVE_BUCKETS - 1)

static void put_number(struct slice_text *text, uint64_t number)
{
	for (; number >= MORE_DIGITS; number >>= DIGIT_BITS)
		text->bytes[text->length++] =
			(char)(FIRST_DIGIT + MORE_DIGITS + number % MORE_DIGITS);
	text->bytes[text->length++] = (char)(FIRST_DIGIT + number);
}

static uint64_t take_number(const char **cursor)
{
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += DIGIT_BITS) {
		unsigned digit = *(*cursor)++ - FIRST_DIGIT;

		number |= (uint64_t)(digit % MORE_DIGITS) << shift;
		if (digit < MORE_DIGITS)
			return number;
	}
}

static int reserve_numbers(struct slice_text *text, size_t count)
{
	return array_reserve(text->bytes, text->capacity, text->length + count * MAX_DIGITS);
}

static bool has_few_buckets(const struct histogram *histogram, const uint64_t *first,
			    const uint64_t *last)
{
	size_t count = 0;

	if (histogram->count <= MAX_UNGROUPED_BUCKETS)
		return true;
	for (; first <= last && count <= MAX_UNGROUPED_BUCKETS; first++)
		count += *first != 0;
	return count <= MAX_UNGROUPED_BUCKETS;
}

static int put_buckets(struct slice_text *text, const struct histogram *histogram, unsigned group)
{
	const uint64_t *base = histogram->buckets;
	const uint64_t *at = base + (histogram_bucket_of(histogram->min) - histogram->first_bucket);
	const uint64_t *last =
		base + (histogram_bucket_of(histogram->max) - histogram->first_bucket);
	uint32_t written = 0;

	if (reserve_numbers(text, 1 + 2 * MIN((uint64_t)(last - at + 1), histogram->count)))
		return -ENOMEM;
	if (group > 1 && has_few_buckets(histogram, at, last))
		group = 1;
	while (at <= last) {
		uint32_t bucket, size;
		uint64_t count = 0;

		while (at < last && !*at)
			at++;
		bucket = histogram->first_bucket + (uint32_t)(at - base);
		size = bucket < MIN_GROUPED_BUCKET ? 1 : group;
		/* Counted from one below bucket 0, no group crosses a power of two. */
		for (uint32_t rest = size - (bucket + 1) % size; rest && at <= last; rest--)
			count += *at++;
		bucket += size / 2 - (bucket + 1) % size;
		if (!count)
			break;
		put_number(text, count);
		put_number(text, bucket - written);
		written = bucket;
	}
	return 0;
}

/* A `group` of 0 leaves out the buckets. */
static int put_measure(struct slice_text *text, const struct histogram *histogram, unsigned group)
{
	if (reserve_numbers(text, 5))
		return -ENOMEM;
	put_number(text, histogram->count);
	put_number(text, histogram->min);
	if (histogram->count > 1)
		put_number(text, histogram->max - histogram->min);
	if (histogram->count <= 2 || histogram->max == histogram->min)
		return 0;
	put_number(text, histogram->sum_high ? UINT64_MAX : histogram->sum_low);
	if (group && put_buckets(text, histogram, group))
		return -ENOMEM;
	put_number(text, 0);
	return 0;
}

static int put_examples(struct slice_text *text, const struct slice_shape *shape,
			const struct slice_examples *examples, const struct slice_plan *plan)
{
	size_t count = MIN(examples->count, plan->max_examples);
	int result = reserve_numbers(text, 1 + count * shape->field_count);

	if (!result)
		put_number(text, count);
	for (size_t i = 0; !result && i < count; i++) {
		for (size_t field = 0; field < shape->field_count; field++)
			put_number(text, examples->fields[i][field]);
		if (plan->visit_example)
			result = plan->visit_example(plan->arg, examples->fields[i]);
	}
	return result;
}

int slice_entry_write(struct slice_text *text, uint64_t position, const struct slice_shape *shape,
		      const struct histogram *measures, const struct slice_examples *examples,
		      const struct slice_plan *plan)
{
	uint64_t present = 0;

	for (unsigned i = 0; i < shape->measure_count; i++)
		present |= (uint64_t)(measures[i].count > 0) << i;
	present &= plan->measures;
	if (!present && !MIN(examples->count, plan->max_examples))
		return 0;
	if (reserve_numbers(text, 2))
		return -ENOMEM;
	put_number(text, position);
	put_number(text, present);
	for (; present; present &= present - 1) {
		unsigned i = __builtin_ctzll(present);

		if (put_measure(text, &measures[i],
				shape->with_buckets >> i & 1 ? plan->bucket_group : 0))
			return -ENOMEM;
	}
	return put_examples(text, shape, examples, plan);
}

/* A group's middle may lie beyond the values that were seen. */
static void add_to_bucket(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
	bucket = MAX(bucket, histogram_bucket_of(histogram->min));
	bucket = MIN(bucket, histogram_bucket_of(histogram->max));
	histogram->buckets[bucket - histogram->first_bucket] += count;
}

/* Skips the measure if `histogram` is NULL. */
static int take_measure(const char **cursor, struct histogram *histogram)
{
	uint64_t count = take_number(cursor), min = take_number(cursor);
	uint64_t max = min + (count > 1 ? take_number(cursor) : 0);
	bool has_sum = count > 2 && max > min;
	uint64_t sum = has_sum ? take_number(cursor) : min * (count - 1) + max;
	uint32_t bucket = 0;

	if (histogram) {
		if (histogram_widen(histogram, (int64_t)max) ||
		    histogram_widen(histogram, (int64_t)min))
			return -ENOMEM;
		histogram->count += count;
		histogram->sum_high +=
			__builtin_add_overflow(histogram->sum_low, sum, &histogram->sum_low);
	}
	if (histogram && !has_sum) {
		add_to_bucket(histogram, histogram_bucket_of(min), count - 1);
		add_to_bucket(histogram, histogram_bucket_of(max), 1);
	}
	while (has_sum && (count = take_number(cursor))) {
		bucket += take_number(cursor);
		if (histogram)
			add_to_bucket(histogram, bucket, count);
	}
	return 0;
}

/* This takes what follows the position. It only moves the cursor if `measures` is NULL. */
static int take_entry(const char **cursor, const struct slice_shape *shape,
		      struct histogram *measures, struct slice_examples *examples)
{
	for (uint64_t present = take_number(cursor); present; present &= present - 1)
		if (take_measure(cursor, measures ? &measures[__builtin_ctzll(present)] : NULL))
			return -ENOMEM;
	for (uint64_t left = take_number(cursor); left; left--) {
		uint64_t fields[MAX_EXAMPLE_FIELDS] = { 0 }, *kept;

		for (unsigned field = 0; field < shape->field_count; field++)
			fields[field] = take_number(cursor);
		if (measures && (kept = slice_examples_add(examples, fields[0])))
			memcpy(kept, fields, sizeof(fields));
	}
	return 0;
}

uint64_t slice_entry_skip(const char **cursor, const struct slice_shape *shape)
{
	uint64_t position = take_number(cursor);

	take_entry(cursor, shape, NULL, NULL);
	return position;
}

int slice_entry_add(const char *entry, const struct slice_shape *shape, struct histogram *measures,
		    struct slice_examples *examples)
{
	take_number(&entry);
	return take_entry(&entry, shape, measures, examples);
}
