/*
 * Records how many threads were blocked, by party and reason, and adds this to the report:
 *
 * "blocked": { parties: [titles], width_ns, columns, series: { "PARTY REASON": [numbers] } }
 *
 * PARTY is a place in "parties", whose last may be null, for all the others.
 */
#include <stdlib.h>
#include <string.h>

#include "analyze/party.h"
#include "analyze/stats/timeline.h"
#include "analyze/views/charts/charts.h"
#include "analyze/views/charts/plot.h"
#include "analyze/views/waits/waits.h"

#define MAX_COLUMNS 1024
#define FIRST_TIME_SHIFT 12 /* 4 us */
/* The first REASON_COUNT series take the parties that came after the others ran out. */
#define MAX_BLOCKED_SERIES 256
/* A party has a chart of its own if it was blocked this much, against the most blocked. */
#define MIN_CHARTED_SHARE 0.05

struct blocked_column {
	int64_t blocked_ns[MAX_BLOCKED_SERIES];
};

struct blocked_series {
	const struct party *party;
	enum wait_reason reason;
};

struct blocked {
	const struct trace_info *info;
	struct parties parties;
	struct timeline timeline; /* It has no cells until the first wait. */
	struct blocked_series series[MAX_BLOCKED_SERIES];
	size_t series_count;
	struct map series_by_key;
};

static void merge_columns(void *earlier, const void *later)
{
	int64_t *sums = ((struct blocked_column *)earlier)->blocked_ns;

	for (size_t i = 0; i < MAX_BLOCKED_SERIES; i++)
		sums[i] += MIN(((const struct blocked_column *)later)->blocked_ns[i],
			       INT64_MAX - sums[i]);
}

static const struct timeline_shape shape = { sizeof(struct blocked_column), MAX_COLUMNS,
					     FIRST_TIME_SHIFT, merge_columns };

/* Returns the series' number, or -ENOMEM. */
static int find_series(struct blocked *blocked, const struct wait *wait)
{
	const struct party *party = party_of(&blocked->parties, wait->process);
	uint64_t key = party ? (uint64_t)party->index * REASON_COUNT + wait->reason : 0;
	struct blocked_series *series = map_get(&blocked->series_by_key, key);

	if (!party)
		return -ENOMEM;
	if (!series && blocked->series_count == MAX_BLOCKED_SERIES)
		return wait->reason;
	if (!series) {
		series = &blocked->series[blocked->series_count++];
		*series = (struct blocked_series){ party, wait->reason };
		if (map_put(&blocked->series_by_key, key, series))
			return -ENOMEM;
	}
	return (int)(series - blocked->series);
}

/* A wait counts for the part of it that lies in the window, wherever it ends. */
static int add_wait(struct blocked *blocked, const struct wait *wait)
{
	const struct filter *filter = &blocked->info->filter;
	struct wait clipped = *wait;
	int series;

	clipped.ended_ns = MIN(wait->ended_ns, filter->end_ns);
	if (clipped.start_ns >= clipped.ended_ns || !report_counts_wait(filter, &clipped))
		return 0;
	if (!blocked->timeline.cells && timeline_init(&blocked->timeline, &shape, filter->start_ns))
		return -ENOMEM;
	series = find_series(blocked, wait);
	if (series >= 0)
		timeline_spread(&blocked->timeline, series * sizeof(int64_t), clipped.start_ns,
				clipped.ended_ns);
	return MIN(series, 0);
}

static int consume(void *state, const struct batch *batch)
{
	struct blocked *blocked = state;
	int result = 0;

	for (size_t i = 0; blocked->info->totals->has_waits && !result && i < batch->count; i++)
		if (batch->records[i].kind == RECORD_WAIT_ENDED)
			result = add_wait(blocked, batch->records[i].wait);
	return result;
}

static void *create(const struct trace_info *info)
{
	struct blocked *blocked = calloc(1, sizeof(*blocked));

	if (!blocked)
		return NULL;
	blocked->info = info;
	for (; blocked->series_count < REASON_COUNT; blocked->series_count++)
		blocked->series[blocked->series_count].reason = blocked->series_count;
	return blocked;
}

static size_t find_title(const json_t *titles, const char *title)
{
	size_t place = 0;

	while (place < json_array_size(titles) &&
	       strcmp(json_string_value(json_array_get(titles, place)) ?: title, title) != 0)
		place++;
	return place;
}

static void add_title(json_t **titles, const char *title)
{
	if (*title && json_array_size(*titles) < MAX_BLOCKED_CHARTS - 1 &&
	    find_title(*titles, title) == json_array_size(*titles))
		tree_append(titles, json_string(title));
}

/* The victims of stalls come first, and then the parties in the order of the report's totals. */
static json_t *choose_parties(const json_t *waits)
{
	json_t *titles = json_array();
	const json_t *row;
	double max_ns = 0;
	size_t i;

	json_array_foreach(tree_at(waits, "stalls"), i, row)
		add_title(&titles, party_title_at(row, "victim").text);
	json_array_foreach(tree_at(waits, "totals"), i, row)
		max_ns = fmax(max_ns, tree_number(row, "total_ns"));
	json_array_foreach(tree_at(waits, "totals"), i, row)
		if (tree_number(row, "total_ns") >= MIN_CHARTED_SHARE * max_ns)
			add_title(&titles, tree_string(row, "title"));
	tree_append(&titles, json_null());
	return titles;
}

/* Returns null if none of the series that are `included` has any time. */
static json_t *describe_sum(const struct timeline *timeline, const bool *included, int64_t end_ns)
{
	json_t *values = json_array();
	bool has_time = false;

	for (size_t i = 0; i < timeline->count; i++) {
		const struct blocked_column *column = timeline_cell(timeline, i);
		int64_t length_ns =
			MIN(end_ns - timeline_cell_start(timeline, i), timeline_width_ns(timeline));
		double sum_ns = 0;

		for (size_t series = 0; series < MAX_BLOCKED_SERIES; series++)
			sum_ns += included[series] ? (double)column->blocked_ns[series] : 0;
		has_time |= sum_ns > 0;
		tree_append(&values, json_real(sum_ns / (double)MAX(length_ns, 1)));
	}
	if (has_time)
		return values;
	json_decref(values);
	return json_null();
}

static json_t *describe_series(const struct blocked *blocked, const struct timeline *timeline,
			       const json_t *titles)
{
	size_t places[MAX_BLOCKED_SERIES], last = json_array_size(titles) - 1;
	json_t *object = json_object();

	for (size_t i = 0; i < blocked->series_count; i++)
		places[i] = blocked->series[i].party
				    ? find_title(titles, party_title(blocked->series[i].party).text)
				    : last;
	for (size_t place = 0; titles && place <= last; place++) {
		for (int reason = 0; reason < REASON_COUNT; reason++) {
			bool included[MAX_BLOCKED_SERIES] = { 0 };

			for (size_t i = 0; i < blocked->series_count; i++)
				included[i] = places[i] == place &&
					      (int)blocked->series[i].reason == reason;
			tree_add(&object, blocked_series_key(place, reason).text,
				 describe_sum(timeline, included, info_window_end(blocked->info)));
		}
	}
	return object;
}

/* It works on a copy, since reaching the end of the window may widen the columns. */
static int describe(const void *state, struct report_document *document)
{
	const struct blocked *blocked = state;
	struct timeline copy = blocked->timeline;
	json_t *titles;
	int result;

	if (!copy.cells || info_window_end(blocked->info) <= copy.start_ns)
		return 0;
	copy.cells = malloc(copy.max_cells * copy.cell_size);
	if (!copy.cells)
		return -ENOMEM;
	memcpy(copy.cells, blocked->timeline.cells, copy.max_cells * copy.cell_size);
	copy.count = timeline_reach(&copy, info_window_end(blocked->info) - 1) + 1;
	titles = choose_parties(tree_at(document->root, "waits"));
	result = tree_put(document->root, "blocked",
			  json_pack("{so so sI si}", "series",
				    describe_series(blocked, &copy, titles), "parties", titles,
				    "width_ns", (json_int_t)timeline_width_ns(&copy), "columns",
				    (int)copy.count));
	timeline_free(&copy);
	return result;
}

static void blocked_free(void *state)
{
	struct blocked *blocked = state;

	parties_free(&blocked->parties);
	timeline_free(&blocked->timeline);
	map_free(&blocked->series_by_key, NULL);
	free(blocked);
}

const struct section blocked_section = {
	.create = create,
	.ops = { .records = RECORD_BIT(WAIT_ENDED), .consume = consume },
	.describe = describe,
	.free = blocked_free,
	.for_charts_only = true,
};
