/* Lists the slowest requests, and the oldest of those that never finished. */
#include <inttypes.h>

#include "analyze/party.h"
#include "analyze/views/findings/wording.h"
#include "analyze/views/report/sections.h"
#include "base/ranking.h"
#include "render/tree.h"

#define MAX_SLOWEST 10
#define MAX_UNFINISHED 100

/* The items are copies of requests, whose parts must not be followed. */
struct outliers {
	struct ranking slowest;
	struct ranking unfinished;
};

static int offer(struct ranking *ranking, size_t limit, const struct request *request,
		 int64_t span_ns)
{
	struct request *copy;

	ranking->limit = limit;
	if (span_ns < 0 || !ranking_admits(ranking, span_ns))
		return 0;
	ranking->item_bytes = sizeof(*copy);
	copy = ranking_add(ranking, span_ns);
	if (!copy)
		return -ENOMEM;
	*copy = *request;
	return 0;
}

static int64_t age_of(const struct request *request)
{
	return request->ended_ns - request_start_ns(request);
}

static int offer_request(void *state, const struct request *request)
{
	struct outliers *outliers = state;

	if (request->outcome == OUTCOME_UNFINISHED)
		return offer(&outliers->unfinished, MAX_UNFINISHED, request, age_of(request));
	return offer(&outliers->slowest, MAX_SLOWEST, request, request_latency(request));
}

static json_t *describe_age(const struct request *request)
{
	const struct tree_member members[] = {
		{ "age_ns", measure_json(age_of(request)) },
		{ "stage", json_string(stage_names[request->stage]) },
		{ "last_event_ns", measure_json(request->last_event_ns) },
	};

	return tree_object_of(members);
}

static json_t *describe_times(const struct request *request)
{
	const struct tree_member members[] = {
		{ "end_ns", measure_json(request->ended_ns) },
		{ "total_ns", measure_json(request->total_ns) },
		{ "queue_ns", measure_json(request->queue_ns) },
		{ "service_ns", measure_json(request->service_ns) },
		{ "flush_ns", measure_json(request->flush_ns) },
		{ "error", json_integer(request->error) },
	};

	return tree_object_of(members);
}

static json_t *describe_request(const struct request *request)
{
	struct party party = party_from_process(request->process);
	const struct tree_member members[] = {
		{ "id", count_json(request->id) },
		{ "op", json_string(op_names[request->op]) },
		{ "sector", count_json(request->sector) },
		{ "sectors", count_json(request->sectors) },
		{ "pid", count_json(request->process->pid) },
		{ "process", name_json(request->process->name) },
		{ "party", json_string(party_title(&party).text) },
		{ "requeues", count_json(request->requeues) },
		{ "start_ns", measure_json(request_start_ns(request)) },
	};

	return tree_object_of(members);
}

/* Sorts a copy of the heap, so that the ranking can go on. `places` must have room for it. */
static struct ranking sorted_copy(const struct ranking *ranking, struct heap_entry *places)
{
	struct ranking copy = *ranking;

	for (size_t i = 0; i < ranking->count; i++)
		places[i] = ranking->places[i];
	copy.places = places;
	ranking_sort(&copy);
	return copy;
}

static int describe_ranking(json_t *object, const char *key, const struct ranking *ranking)
{
	json_t *rows = json_array();
	int result = 0;

	for (size_t i = 0; rows && i < ranking->count; i++) {
		const struct request *request = ranking->places[i].item;
		json_t *row = describe_request(request);

		result |= tree_put_all(row, request->outcome == OUTCOME_UNFINISHED
						    ? describe_age(request)
						    : describe_times(request));
		tree_append(&rows, row);
	}
	return result | tree_put(object, key, rows);
}

static json_t *describe_command(const struct ranking *slowest, const struct device_report *report)
{
	const struct request *request = slowest->count ? slowest->places[0].item : NULL;
	char id[24];

	if (!request)
		return json_null();
	snprintf(id, sizeof(id), "%" PRIu64, request->id);
	return command_line(report->info, "explain", id);
}

static int describe_outliers(const void *state, const struct device_report *report)
{
	const struct outliers *outliers = state;
	struct heap_entry slowest_places[MAX_SLOWEST], unfinished_places[MAX_UNFINISHED];
	struct ranking slowest = sorted_copy(&outliers->slowest, slowest_places);
	struct ranking unfinished = sorted_copy(&outliers->unfinished, unfinished_places);

	if (describe_ranking(report->object, "slowest", &slowest) ||
	    tree_put(report->object, "explain_command", describe_command(&slowest, report)))
		return -ENOMEM;
	return describe_ranking(report->object, "unfinished", &unfinished);
}

static void outliers_free(void *state)
{
	struct outliers *outliers = state;

	ranking_free(&outliers->slowest);
	ranking_free(&outliers->unfinished);
}

static int consume(void *state, const struct device_batch *batch)
{
	return device_batch_each(batch, RECORD_REQUEST_ENDED, offer_request, state);
}

const struct device_statistic outliers_statistic = {
	.state_bytes = sizeof(struct outliers),
	.consume = consume,
	.describe = describe_outliers,
	.free = outliers_free,
};
