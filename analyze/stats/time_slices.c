#include "analyze/stats/time_slices.h"

#include <stdlib.h>

#include "analyze/stats/slice_text.h"
#include "base/array.h"

#define MIN_WIDTH_NS 10000
#define MAX_SLICES 16384
#define MAX_TEXT_BYTES (6 << 20)
/* To stay above this many slices, buckets are grouped. */
#define MIN_SLICES_UNGROUPED 256
#define FIRST_BUCKET_GROUP 5
/* To stay above this many, memory grows, which takes very many rows. */
#define MIN_SLICES 32

void time_slices_init(struct time_slices *slices)
{
	*slices = (struct time_slices){ .width_ns = MIN_WIDTH_NS,
					.first_ns = INT64_MAX,
					.bucket_group = 1,
					.max_bytes = MAX_TEXT_BYTES };
}

static void measures_free(struct histogram *measures, const struct slice_shape *shape)
{
	for (unsigned i = 0; i < shape->measure_count; i++)
		if (measures[i].buckets)
			histogram_free(&measures[i]);
}

static void row_free(void *value)
{
	struct slice_row *row = value;

	measures_free(row->measures, row->shape);
	free(row->past.bytes);
	free(row);
}

void time_slices_free(struct time_slices *slices)
{
	map_free(&slices->rows, row_free);
}

static uint64_t even_position(int64_t time_ns, int64_t width_ns)
{
	return 2 * (uint64_t)(time_ns / width_ns) + (time_ns % width_ns != 0);
}

static uint64_t planned_position(const struct slice_plan *plan, int64_t time_ns)
{
	size_t low = 0, high = plan->edge_count;

	if (!plan->edges_ns)
		return even_position(time_ns, plan->width_ns);
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(plan->edges_ns[middle] <= time_ns ? &low : &high) = middle;
	}
	return 2 * low + (time_ns > plan->edges_ns[low] && low + 1 < plan->edge_count);
}

static struct slice_plan keep_all(const struct time_slices *slices, int64_t width_ns)
{
	return (struct slice_plan){ .width_ns = width_ns,
				    .bucket_group = slices->bucket_group,
				    .measures = UINT64_MAX,
				    .max_examples = MAX_SLICE_EXAMPLES };
}

static int write_open_slice(const struct time_slices *slices, const struct slice_row *row,
			    struct slice_text *text)
{
	struct slice_plan plan = keep_all(slices, slices->width_ns);

	return slice_entry_write(text, even_position(row->from_ns, slices->width_ns), row->shape,
				 row->measures, &row->examples, &plan);
}

/* An entry of some row, and the earliest time that it may hold. */
struct entry {
	int64_t time_ns;
	size_t order;
	const char *text;
};

struct entries {
	struct entry *list;
	size_t count, capacity;
};

static int list_entries(struct entries *entries, const struct slice_text *text,
			const struct slice_shape *shape, int64_t width_ns)
{
	for (const char *cursor = text->bytes; cursor && cursor < text->bytes + text->length;) {
		const char *start = cursor;
		uint64_t position = slice_entry_skip(&cursor, shape);

		if (array_reserve(entries->list, entries->capacity, entries->count + 1))
			return -ENOMEM;
		entries->list[entries->count] =
			(struct entry){ (int64_t)(position / 2 * width_ns + position % 2),
					entries->count, start };
		entries->count++;
	}
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

static int write_sums(const struct entries *entries, const struct slice_shape *shape,
		      const struct slice_plan *plan, struct slice_text *text)
{
	struct histogram measures[MAX_SLICE_MEASURES] = { 0 };
	struct slice_examples examples;
	int result = 0;

	for (size_t i = 0; !result && i < entries->count;) {
		uint64_t position = planned_position(plan, entries->list[i].time_ns);

		examples.count = 0;
		do
			result = slice_entry_add(entries->list[i++].text, shape, measures,
						 &examples);
		while (!result && i < entries->count &&
		       planned_position(plan, entries->list[i].time_ns) == position);
		result = result
				 ?: slice_entry_write(text, position, shape, measures, &examples,
						      plan);
		for (unsigned measure = 0; measure < shape->measure_count; measure++)
			histogram_reset(&measures[measure]);
	}
	measures_free(measures, shape);
	return result;
}

int time_slices_add_up(const struct time_slices *slices, const struct slice_row *const *rows,
		       size_t count, const struct slice_plan *plan, struct slice_text *text)
{
	const struct slice_shape *shape = rows[0]->shape;
	struct slice_text open = { 0 };
	struct entries entries = { 0 };
	int result = 0;

	for (size_t i = 0; !result && i < count; i++) {
		result = list_entries(&entries, &rows[i]->past, shape, slices->width_ns);
		if (!result && rows[i]->is_open)
			result = write_open_slice(slices, rows[i], &open);
	}
	result = result ?: list_entries(&entries, &open, shape, slices->width_ns);
	if (!result && entries.count) {
		qsort(entries.list, entries.count, sizeof(*entries.list), compare_entries);
		result = write_sums(&entries, shape, plan, text);
	}
	free(entries.list);
	free(open.bytes);
	return result;
}

/* The buckets are freed, since a row may never be used again. */
static int close_slice(struct time_slices *slices, struct slice_row *row)
{
	size_t length = row->past.length;
	int result = write_open_slice(slices, row, &row->past);

	slices->bytes += row->past.length - length;
	measures_free(row->measures, row->shape);
	row->examples.count = 0;
	return result;
}

static int close_all(struct time_slices *slices)
{
	int result = 0;

	for (struct slice_row *row; (row = slices->first_open);
	     slices->first_open = row->next_open) {
		result |= close_slice(slices, row);
		row->is_open = false;
	}
	return result;
}

/* No row may be open. */
static int rewrite(struct time_slices *slices, int64_t width_ns)
{
	struct slice_plan plan = keep_all(slices, width_ns);

	slices->bytes = 0;
	for (size_t i = 0; i < slices->rows.capacity; i++) {
		struct slice_row *row = slices->rows.slots[i].value;
		struct slice_text text = { 0 };
		int result;

		if (!row)
			continue;
		result = time_slices_add_up(slices, (const struct slice_row *[]){ row }, 1, &plan,
					    &text);
		free(row->past.bytes);
		row->past = text;
		slices->bytes += text.length;
		if (result)
			return result;
	}
	slices->width_ns = width_ns;
	return 0;
}

/* Each width is a multiple of the one before, and a round figure. */
static int64_t next_width(int64_t width_ns)
{
	int64_t leading = width_ns;

	while (leading >= 10)
		leading /= 10;
	return width_ns * (leading == 1 ? 5 : 2);
}

static int keep_within_bounds(struct time_slices *slices)
{
	int64_t span_ns = slices->latest_ns - slices->first_ns, width_ns = slices->width_ns;
	int result = 0;

	while (span_ns / width_ns > MAX_SLICES)
		width_ns = next_width(width_ns);
	if (width_ns != slices->width_ns)
		result = rewrite(slices, width_ns);
	if (slices->bytes <= slices->max_bytes)
		return result;
	while (!result && slices->bytes > slices->max_bytes / 4 * 3) {
		width_ns = next_width(slices->width_ns);
		if (span_ns / width_ns < MIN_SLICES_UNGROUPED && slices->bucket_group == 1) {
			slices->bucket_group = FIRST_BUCKET_GROUP;
			result = rewrite(slices, slices->width_ns);
		} else if (span_ns / width_ns < MIN_SLICES) {
			slices->max_bytes *= 2;
		} else {
			result = rewrite(slices, width_ns);
		}
	}
	return result;
}

struct slice_row *time_slices_open_row(struct time_slices *slices, const struct slice_shape *shape,
				       uint64_t key, int64_t time_ns)
{
	struct slice_row *row = map_get_or_add(
		&slices->rows, key, sizeof(*row) + shape->measure_count * sizeof(*row->measures));
	int64_t into_ns;

	if (!row)
		return NULL;
	row->key = key;
	row->shape = shape;
	time_ns = MAX(time_ns, 0);
	slices->first_ns = MIN(slices->first_ns, time_ns);
	if (time_ns / slices->width_ns > slices->latest_ns / slices->width_ns) {
		slices->latest_ns = time_ns;
		if (close_all(slices) || keep_within_bounds(slices))
			return NULL;
	}
	if (row->is_open && close_slice(slices, row))
		return NULL;
	if (!row->is_open) {
		row->next_open = slices->first_open;
		slices->first_open = row;
		row->is_open = true;
	}
	into_ns = time_ns % slices->width_ns;
	row->from_ns = time_ns - into_ns + (into_ns > 0);
	row->to_ns = into_ns ? time_ns + MIN(slices->width_ns - 1 - into_ns, INT64_MAX - time_ns)
			     : time_ns;
	return row;
}
