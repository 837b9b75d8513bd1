/* Filters each bio and request once, and hands it to every statistic of its device. */
#include <stdlib.h>

#include "analyze/views/report/sections.h"
#include "base/index_array.h"
#include "render/tree.h"

json_t *histogram_summary(const struct histogram *histogram)
{
	const struct tree_member members[] = {
		{ "count", count_json(histogram->count) },
		{ "min", measure_json(histogram_percentile(histogram, 0)) },
		{ "mean", measure_json(histogram_mean(histogram)) },
		{ "p50", measure_json(histogram_percentile(histogram, 50)) },
		{ "p90", measure_json(histogram_percentile(histogram, 90)) },
		{ "p99", measure_json(histogram_percentile(histogram, 99)) },
		{ "p999", measure_json(histogram_percentile(histogram, 99.9)) },
		{ "max", measure_json(histogram->count ? histogram->max : -1) },
	};

	return tree_object_of(members);
}

json_t *histogram_octaves(const struct histogram *histogram)
{
	uint64_t from = histogram->min ? UINT64_C(1) << (63 - __builtin_clzll(histogram->min)) : 0;
	json_t *rows = json_array();

	for (uint64_t counted = 0; rows && counted < histogram->count; from = MAX(from * 2, 1)) {
		uint64_t to = MAX(from * 2, 1), below = histogram_count_below(histogram, to);

		tree_append(&rows, json_pack("{so so so}", "from", count_json(from), "to",
					     count_json(to), "count", count_json(below - counted)));
		counted = below;
	}
	return rows;
}

static const struct device_statistic *const table[] = {
	&counters_statistic, &latency_statistic,   &merges_statistic,
	&seeks_statistic,    &processes_statistic, &outliers_statistic,
};

struct statistics {
	const struct filter *filter;
	struct index_array devices; /* Each is an array of states, in the order of the table. */
};

static void states_free(void *device_states)
{
	void **states = device_states;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (states[i] && table[i]->free)
			table[i]->free(states[i]);
		free(states[i]);
	}
}

static void **add_states(struct statistics *statistics, const struct device *device)
{
	void **states = index_array_add(&statistics->devices, device->index,
					ARRAY_SIZE(table) * sizeof(void *));

	for (size_t i = 0; states && i < ARRAY_SIZE(table); i++) {
		states[i] = calloc(1, table[i]->state_bytes);
		if (!states[i])
			return NULL;
	}
	return states;
}

static inline void **states_of(struct statistics *statistics, const struct device *device)
{
	void **states = index_array_find(&statistics->devices, device->index);

	return likely(states) ? states : add_states(statistics, device);
}

/* The loop is unrolled, so that each call has one target and is predicted. */
#define call_statistics(statistics, callback, io)                                                  \
	({                                                                                         \
		void **states = states_of(statistics, (io)->device);                               \
		int result = 0;                                                                    \
                                                                                                   \
		if (!states)                                                                       \
			return -ENOMEM;                                                            \
		_Pragma("GCC unroll 8") for (size_t i = 0; i < ARRAY_SIZE(table);                  \
					     i++) if (table[i]->callback) result |=                \
			table[i]->callback(states[i], io);                                         \
		result;                                                                            \
	})

static int bio_queued(void *arg, const struct bio *bio)
{
	struct statistics *statistics = arg;

	if (!filter_selects_bio(statistics->filter, bio))
		return 0;
	return call_statistics(statistics, bio_queued, bio);
}

static int bio_ended(void *arg, const struct bio *bio)
{
	struct statistics *statistics = arg;

	if (!filter_selects_bio(statistics->filter, bio))
		return 0;
	return call_statistics(statistics, bio_ended, bio);
}

static int request_issued(void *arg, const struct request *request)
{
	struct statistics *statistics = arg;

	if ((request->requeues && request->issued_ns != request->last_issued_ns) ||
	    !filter_selects_request(statistics->filter, request))
		return 0;
	return call_statistics(statistics, request_issued, request);
}

static int request_ended(void *arg, const struct request *request)
{
	struct statistics *statistics = arg;

	if (!filter_selects_request(statistics->filter, request))
		return 0;
	return call_statistics(statistics, request_ended, request);
}

static int consume(void *statistics, const struct batch *batch)
{
	return batch_visit(batch, statistics,
			   (struct record_handlers){ bio_queued, bio_ended, request_issued,
						     .request_ended = request_ended });
}

static void statistics_free(void *state)
{
	struct statistics *statistics = state;

	index_array_free(&statistics->devices, states_free);
	free(statistics);
}

static void *statistics_create(const struct trace_info *info)
{
	struct statistics *statistics = calloc(1, sizeof(*statistics));

	if (statistics)
		statistics->filter = &info->filter;
	return statistics;
}

/* A device that has had no selected I/O is described from zeroed state. */
static int describe_one(const struct device_statistic *statistic, const void *state,
			const struct device_report *report)
{
	void *zeroed = state ? NULL : calloc(1, statistic->state_bytes);
	int result = state || zeroed ? statistic->describe(state ?: zeroed, report) : -ENOMEM;

	free(zeroed);
	return result;
}

static int describe_device(const struct statistics *statistics, struct device_report *report)
{
	void *const *states = index_array_find(&statistics->devices, report->device->index);
	json_t *operations = json_object();
	int result = 0;

	for (int op = 0; op < OP_COUNT; op++) {
		report->operations[op] = json_object();
		tree_add(&operations, op_names[op], report->operations[op]);
	}
	if (!operations)
		result = -ENOMEM;
	for (size_t i = 0; !result && i < ARRAY_SIZE(table); i++)
		result = describe_one(table[i], states ? states[i] : NULL, report);
	return tree_put(report->object, "operations", operations) | result;
}

static int describe_statistics(const void *state, struct report_document *document)
{
	const struct trace_info *info = document->info;

	for (size_t i = 0; i < info_device_count(info); i++) {
		struct device_report report = {
			.object = document->devices[i],
			.device = info_device(info, i),
			.info = info,
			.window_ns = info_window_end(info) - info_window_start(info),
		};

		if (report.object && describe_device(state, &report))
			return -ENOMEM;
	}
	return 0;
}

const struct section statistics_section = {
	.create = statistics_create,
	.ops = { RECORD_BIT(BIO_QUEUED) | RECORD_BIT(BIO_ENDED) | RECORD_BIT(REQUEST_ISSUED) |
			 RECORD_BIT(REQUEST_ENDED),
		 consume },
	.describe = describe_statistics,
	.free = statistics_free,
};
