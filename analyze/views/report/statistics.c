/* Filters each bio and request once, and hands it to every statistic of its device. */
#include <stdlib.h>

#include "analyze/stats/json.h"
#include "analyze/views/report/sections.h"
#include "analyze/views/report/statistic.h"
#include "base/index_array.h"

static const struct device_statistic *const table[] = {
	&counters_statistic, &latency_statistic,   &merges_statistic,
	&seeks_statistic,    &processes_statistic, &outliers_statistic,
};

struct statistics {
	const struct filter *filter;
	struct index_array devices; /* each an array of records, in the order of the table */
};

static void records_free(void *device_records)
{
	void **records = device_records;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (records[i] && table[i]->free)
			table[i]->free(records[i]);
		free(records[i]);
		records[i] = NULL;
	}
}

static void **make_records(struct statistics *statistics, const struct device *device)
{
	void **records = index_array_add(&statistics->devices, device->index,
					 ARRAY_SIZE(table) * sizeof(void *));

	for (size_t i = 0; records && i < ARRAY_SIZE(table); i++) {
		records[i] = calloc(1, table[i]->record_bytes);
		if (!records[i])
			return NULL;
	}
	return records;
}

static inline void **records_of(struct statistics *statistics, const struct device *device)
{
	void **records = index_array_find(&statistics->devices, device->index);

	return likely(records) ? records : make_records(statistics, device);
}

/* Unrolled, so that each call has one target and is predicted. */
#define tell_statistics(statistics, callback, io)                                                  \
	({                                                                                         \
		void **records = records_of(statistics, (io)->device);                             \
		int result = 0;                                                                    \
                                                                                                   \
		if (!records)                                                                      \
			return -ENOMEM;                                                            \
		_Pragma("GCC unroll 8") for (size_t i = 0; i < ARRAY_SIZE(table);                  \
					     i++) if (table[i]->callback) result |=                \
			table[i]->callback(records[i], io);                                        \
		result;                                                                            \
	})

static int bio_queued(void *arg, const struct bio *bio)
{
	struct statistics *statistics = arg;

	if (!filter_selects_bio(statistics->filter, bio))
		return 0;
	return tell_statistics(statistics, bio_queued, bio);
}

static int bio_ended(void *arg, const struct bio *bio)
{
	struct statistics *statistics = arg;

	if (!filter_selects_bio(statistics->filter, bio))
		return 0;
	return tell_statistics(statistics, bio_ended, bio);
}

static int request_issued(void *arg, const struct request *request)
{
	struct statistics *statistics = arg;

	if ((request->requeues && request->issued_ns != request->last_issued_ns) ||
	    !filter_selects_request(statistics->filter, request))
		return 0;
	return tell_statistics(statistics, request_issued, request);
}

static int request_ended(void *arg, const struct request *request)
{
	struct statistics *statistics = arg;

	if (!filter_selects_request(statistics->filter, request))
		return 0;
	return tell_statistics(statistics, request_ended, request);
}

static void destroy_statistics(void *state)
{
	struct statistics *statistics = state;

	index_array_free(&statistics->devices, records_free);
	free(statistics);
}

static void *create_statistics(struct analysis *analysis)
{
	struct statistics *statistics = calloc(1, sizeof(*statistics));
	const struct tracker_listener listener = {
		.arg = statistics,
		.bio_queued = bio_queued,
		.bio_ended = bio_ended,
		.request_issued = request_issued,
		.request_ended = request_ended,
	};

	if (!statistics || tracker_listen(analysis->tracker, &listener)) {
		free(statistics);
		return NULL;
	}
	statistics->filter = &analysis->filter;
	return statistics;
}

static int describe_device(struct statistics *statistics, struct device_report *report)
{
	void **records = records_of(statistics, report->device);
	json_t *operations = json_object();
	int result = 0;

	for (int op = 0; op < OP_COUNT; op++) {
		report->operations[op] = json_object();
		json_add(&operations, op_names[op], report->operations[op]);
	}
	if (!records || !operations)
		result = -ENOMEM;
	for (size_t i = 0; !result && i < ARRAY_SIZE(table); i++)
		result = table[i]->describe(records[i], report);
	return json_put(report->object, "operations", operations) | result;
}

static int describe_statistics(void *state, struct report_document *document)
{
	const struct analysis *analysis = document->analysis;

	for (size_t i = 0; i < tracker_device_count(analysis->tracker); i++) {
		struct device_report report = {
			.object = document->devices[i],
			.device = tracker_device(analysis->tracker, i),
			.analysis = analysis,
			.window_ns =
				analysis_window_end(analysis) - analysis_window_start(analysis),
		};

		if (report.object && describe_device(state, &report))
			return -ENOMEM;
	}
	return 0;
}

const struct report_section statistics_section = { create_statistics, describe_statistics,
						   destroy_statistics };
