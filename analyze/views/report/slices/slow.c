/* Chooses the requests and waits that the page explains: those that a reader is likeliest to click.
 */
#include <stdlib.h>

#include "analyze/views/report/slices/private.h"
#include "render/tree.h"

/* An explanation takes about 2 KB of the page. */
#define MAX_REQUESTS 200
#define MAX_WAITS 60
#define MAX_FINDINGS_COVERED 5
#define MAX_SLOWEST_IN_FINDING 3
#define TIME_PARTS 48

struct choice {
	struct slow_examples *slow;
	enum sliced_table table;
	size_t max_count;
	json_t *ids; /* This is NULL once memory has run out. */
	int64_t from_ns, to_ns;
};

static void choose_id(struct choice *choice, int64_t id)
{
	const json_t *chosen;
	size_t i;

	json_array_foreach(choice->ids, i, chosen)
		if (json_integer_value(chosen) == id)
			return;
	if (id > 0 && json_array_size(choice->ids) < choice->max_count)
		tree_append(&choice->ids, json_integer(id));
}

static uint64_t by_device(const struct choice *choice, const struct slow_example *example)
{
	(void)choice;
	return example->row.device;
}

static uint64_t by_party(const struct choice *choice, const struct slow_example *example)
{
	(void)choice;
	return example->row.party;
}

static uint64_t by_time(const struct choice *choice, const struct slow_example *example)
{
	return (example->ended_ns - choice->from_ns) /
	       ((choice->to_ns - choice->from_ns) / TIME_PARTS + 1);
}

/* Takes the `quota` slowest of each group, among those that ended in the choice's window. */
static void choose_slowest(struct choice *choice, size_t quota,
			   uint64_t (*group_of)(const struct choice *, const struct slow_example *))
{
	struct map taken = { 0 };

	for (size_t i = 0; i < choice->slow->count; i++) {
		const struct slow_example *example = &choice->slow->list[i];
		size_t *count;

		if (example->row.table != choice->table || example->ended_ns < choice->from_ns ||
		    example->ended_ns > choice->to_ns)
			continue;
		count = map_get_or_add(&taken, group_of(choice, example), sizeof(*count));
		if (!count)
			tree_append(&choice->ids, NULL);
		else if (++*count <= quota)
			choose_id(choice, (int64_t)example->id);
	}
	map_free(&taken, free);
}

static void choose_within(struct choice *choice, const json_t *window)
{
	choice->from_ns = tree_integer(window, "start_ns");
	choice->to_ns = tree_integer(window, "end_ns");
}

static int compare_latencies(const void *left, const void *right)
{
	const struct slow_example *a = left, *b = right;

	return COMPARE(b->latency_ns, a->latency_ns) ?: COMPARE(a->ended_ns, b->ended_ns)
		       ?: COMPARE(a->id, b->id);
}

static void choose_listed(struct choice *choice, const json_t *rows, const char *path,
			  size_t max_count)
{
	for (size_t i = 0; i < MIN(json_array_size(rows), max_count); i++)
		choose_id(choice, tree_find_integer(json_array_get(rows, i), path));
}

/* These are what a reader meets after selecting a finding, a moment or a party. */
static json_t *choose_rest(struct choice *choice, const json_t *report)
{
	const json_t *findings = tree_at(report, "findings");

	for (size_t i = 0; i < MIN(json_array_size(findings), MAX_FINDINGS_COVERED); i++) {
		choose_within(choice, json_array_get(findings, i));
		choose_slowest(choice, MAX_SLOWEST_IN_FINDING, by_party);
	}
	choose_within(choice, tree_at(report, "trace"));
	choose_slowest(choice, 1, by_time);
	choose_slowest(choice, MAX_SLICE_EXAMPLES, by_party);
	return choice->ids;
}

json_t *slow_examples_choose(struct slow_examples *slow, const json_t *report)
{
	struct choice requests = { slow, TABLE_IO, MAX_REQUESTS, json_array() };
	struct choice waits = { slow, TABLE_WAITS, MAX_WAITS, json_array() };

	if (slow->count)
		qsort(slow->list, slow->count, sizeof(*slow->list), compare_latencies);
	choose_listed(&requests, tree_at(report, "findings"), "request_id", MAX_REQUESTS / 2);
	choose_within(&requests, tree_at(report, "trace"));
	choose_slowest(&requests, MAX_SLICE_EXAMPLES, by_device);
	choose_listed(&waits, tree_at(report, "findings"), "wait_id", MAX_WAITS);
	choose_listed(&waits, tree_at(report, "waits.stalls"), "wait.id", MAX_WAITS);
	choose_listed(&waits, tree_at(report, "waits.slowest"), "id", MAX_WAITS);
	choose_listed(&waits, tree_at(report, "waits.totals"), "slowest_id", MAX_WAITS);
	return json_pack("{so so}", "requests", choose_rest(&requests, report), "waits",
			 choose_rest(&waits, report));
}
