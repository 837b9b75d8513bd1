/* Chooses the requests that the page explains: those that a reader is likeliest to click. */
#include <stdlib.h>

#include "analyze/views/report/slices/private.h"
#include "render/tree.h"

/* An explanation takes about 2 KB of the page. */
#define MAX_EXPLAINED 200
#define MAX_FINDINGS_COVERED 5
#define TIME_PARTS 48

struct choice {
	struct slow_requests *slow;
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
	if (id > 0 && json_array_size(choice->ids) < MAX_EXPLAINED)
		tree_append(&choice->ids, json_integer(id));
}

static uint64_t by_device(const struct choice *choice, const struct slow_request *request)
{
	(void)choice;
	return request->row.device;
}

static uint64_t by_party(const struct choice *choice, const struct slow_request *request)
{
	(void)choice;
	return request->row.party;
}

static uint64_t by_time(const struct choice *choice, const struct slow_request *request)
{
	return (request->ended_ns - choice->from_ns) /
	       ((choice->to_ns - choice->from_ns) / TIME_PARTS + 1);
}

/* Takes the `quota` slowest of each group, among those that ended in the choice's window. */
static void choose_slowest(struct choice *choice, size_t quota,
			   uint64_t (*group_of)(const struct choice *, const struct slow_request *))
{
	struct map taken = { 0 };

	for (size_t i = 0; i < choice->slow->count; i++) {
		const struct slow_request *request = &choice->slow->list[i];
		size_t *count;

		if (request->ended_ns < choice->from_ns || request->ended_ns > choice->to_ns)
			continue;
		count = map_get_or_add(&taken, group_of(choice, request), sizeof(*count));
		if (!count)
			tree_append(&choice->ids, NULL);
		else if (++*count <= quota)
			choose_id(choice, (int64_t)request->id);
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
	const struct slow_request *a = left, *b = right;

	return COMPARE(b->latency_ns, a->latency_ns) ?: COMPARE(a->ended_ns, b->ended_ns)
		       ?: COMPARE(a->id, b->id);
}

json_t *slow_requests_choose(struct slow_requests *slow, const json_t *report)
{
	const json_t *findings = tree_at(report, "findings"), *finding;
	struct choice choice = { slow, json_array() };
	size_t i;

	if (slow->count)
		qsort(slow->list, slow->count, sizeof(*slow->list), compare_latencies);
	json_array_foreach(findings, i, finding)
		if (i < MAX_EXPLAINED / 2)
			choose_id(&choice, tree_find_integer(finding, "request_id"));
	choose_within(&choice, tree_at(report, "trace"));
	choose_slowest(&choice, MAX_SLICE_EXAMPLES, by_device);
	for (i = 0; i < MIN(json_array_size(findings), MAX_FINDINGS_COVERED); i++) {
		choose_within(&choice, json_array_get(findings, i));
		choose_slowest(&choice, 2, by_party);
	}
	choose_within(&choice, tree_at(report, "trace"));
	choose_slowest(&choice, 1, by_time);
	choose_slowest(&choice, MAX_SLICE_EXAMPLES, by_party);
	return choice.ids;
}
