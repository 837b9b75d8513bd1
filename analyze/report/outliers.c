/* Requests worth a look of their own: the slowest, and the oldest of those that never finished. */
#include <stdlib.h>

#include "analyze/report/statistic.h"
#include "analyze/stats/json.h"
#include "base/array.h"

#define MOST_SLOWEST 10
#define MOST_UNFINISHED 100

struct outlier {
	int64_t span_ns;
	struct request request; /* its parts are gone */
};

/* Longest first; of equals, the one that came first. */
struct ranking {
	struct outlier *rows;
	size_t count;
	size_t capacity;
};

struct outliers {
	struct ranking slowest;
	struct ranking unfinished;
};

static int insert(struct ranking *ranking, size_t most, const struct request *request,
		  int64_t span_ns)
{
	size_t at = MIN(ranking->count, most - 1);

	if (array_reserve(ranking->rows, ranking->capacity, at + 1))
		return -ENOMEM;
	ranking->count = at + 1;
	for (; at && ranking->rows[at - 1].span_ns < span_ns; at--)
		ranking->rows[at] = ranking->rows[at - 1];
	ranking->rows[at] = (struct outlier){ span_ns, *request };
	return 0;
}

static inline int offer(struct ranking *ranking, size_t most, const struct request *request,
			int64_t span_ns)
{
	if (span_ns < 0 || (ranking->count == most && span_ns <= ranking->rows[most - 1].span_ns))
		return 0;
	return insert(ranking, most, request, span_ns);
}

static int64_t arrival_of(const struct request *request)
{
	return request->queued_ns != TIME_ABSENT ? request->queued_ns : request->first_event_ns;
}

static int64_t age_of(const struct request *request)
{
	return request->ended_ns - arrival_of(request);
}

static int offer_request(void *record, const struct request *request)
{
	struct outliers *outliers = record;

	if (request->outcome == OUTCOME_UNFINISHED)
		return offer(&outliers->unfinished, MOST_UNFINISHED, request, age_of(request));
	return offer(&outliers->slowest, MOST_SLOWEST, request, request_latency(request));
}

static json_t *describe_age(const struct request *request)
{
	const struct json_member members[] = {
		{ "age_ns", json_measure(age_of(request)) },
		{ "stage", json_string(stage_names[request->stage]) },
		{ "last_event_ns", json_measure(request->last_event_ns) },
	};

	return json_object_of(members);
}

static json_t *describe_times(const struct request *request)
{
	const struct json_member members[] = {
		{ "end_ns", json_measure(request->ended_ns) },
		{ "total_ns", json_measure(request->total_ns) },
		{ "queue_ns", json_measure(request->queue_ns) },
		{ "service_ns", json_measure(request->service_ns) },
		{ "flush_ns", json_measure(request->flush_ns) },
		{ "error", json_integer(request->error) },
	};

	return json_object_of(members);
}

static json_t *describe_request(const struct request *request)
{
	const struct json_member members[] = {
		{ "id", json_count(request->id) },
		{ "op", json_string(op_names[request->op]) },
		{ "sector", json_count(request->sector) },
		{ "sectors", json_count(request->sectors) },
		{ "pid", json_count(request->process->pid) },
		{ "process", json_name(request->process->name) },
		{ "requeues", json_count(request->requeues) },
		{ "start_ns", json_measure(arrival_of(request)) },
	};

	return json_object_of(members);
}

static int describe_ranking(json_t *object, const char *key, const struct ranking *ranking)
{
	json_t *rows = json_array();
	int result = 0;

	for (size_t i = 0; rows && i < ranking->count; i++) {
		const struct request *request = &ranking->rows[i].request;
		json_t *row = describe_request(request);

		result |= json_put_all(row, request->outcome == OUTCOME_UNFINISHED
						    ? describe_age(request)
						    : describe_times(request));
		json_append(&rows, row);
	}
	return result | json_put(object, key, rows);
}

static int describe_outliers(void *record, const struct device_report *report)
{
	struct outliers *outliers = record;

	if (describe_ranking(report->object, "slowest", &outliers->slowest))
		return -ENOMEM;
	return describe_ranking(report->object, "unfinished", &outliers->unfinished);
}

static void release_outliers(void *record)
{
	struct outliers *outliers = record;

	free(outliers->slowest.rows);
	free(outliers->unfinished.rows);
}

const struct device_statistic outliers_statistic = {
	.record_bytes = sizeof(struct outliers),
	.request_ended = offer_request,
	.describe = describe_outliers,
	.release = release_outliers,
};
