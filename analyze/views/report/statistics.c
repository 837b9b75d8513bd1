/* Filters the records once, sorts them by device, and hands them to each statistic in batches. */
#include <stdlib.h>
#include <string.h>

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

struct device_states {
	void *states[ARRAY_SIZE(table)];
	struct device_batch pending;
	struct device_states *next_pending;
	bool is_pending;
};

struct statistics {
	const struct filter *filter;
	struct index_array devices;
	struct device_states *first_pending; /* This lists the devices of the current batch. */
};

static void states_free(void *record)
{
	void **states = ((struct device_states *)record)->states;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (states[i] && table[i]->free)
			table[i]->free(states[i]);
		free(states[i]);
	}
}

static struct device_states *add_pending(struct statistics *statistics, size_t index)
{
	struct device_states *device =
		index_array_get(&statistics->devices, index, sizeof(*device));

	if (device && !device->is_pending) {
		device->is_pending = true;
		device->next_pending = statistics->first_pending;
		statistics->first_pending = device;
	}
	return device;
}

static int flush(struct device_states *device)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (!device->states[i])
			device->states[i] = calloc(1, table[i]->state_bytes);
		if (!device->states[i] || table[i]->consume(device->states[i], &device->pending))
			return -ENOMEM;
	}
	memset(device->pending.counts, 0, sizeof(device->pending.counts));
	return 0;
}

/* Returns the record's device, or NULL if the statistics do not take it. `filter` may be NULL. */
static inline const struct device *select_record(const struct filter *filter,
						 const struct record *record)
{
	const struct request *request = record->request;

	if (record->kind == RECORD_BIO_QUEUED || record->kind == RECORD_BIO_ENDED)
		return !filter || filter_selects_bio(filter, record->bio) ? record->bio->device
									  : NULL;
	if (record->kind != RECORD_REQUEST_ENDED &&
	    (record->kind != RECORD_REQUEST_ISSUED || !request_is_first_issue(request)))
		return NULL;
	return !filter || filter_selects_request(filter, request) ? request->device : NULL;
}

static inline __attribute__((always_inline)) int
sort_records(struct statistics *statistics, const struct batch *batch, const struct filter *filter)
{
	const struct record *end = batch->records + batch->count;
	const struct device *latest = NULL;
	struct device_states *device = NULL;

	for (const struct record *record = batch->records; record < end; record++) {
		const struct device *selected = select_record(filter, record);
		size_t *count;

		if (!selected)
			continue;
		if (unlikely(selected != latest)) {
			latest = selected;
			device = add_pending(statistics, selected->index);
			if (!device)
				return -ENOMEM;
		}
		count = &device->pending.counts[record->kind];
		device->pending.items[record->kind][*count] = record->request;
		if (unlikely(++*count == MAX_DEVICE_BATCH) && flush(device))
			return -ENOMEM;
	}
	return 0;
}

static int consume(void *state, const struct batch *batch)
{
	struct statistics *statistics = state;
	struct device_states *device;

	if (statistics->filter->narrows ? sort_records(statistics, batch, statistics->filter)
					: sort_records(statistics, batch, NULL))
		return -ENOMEM;
	for (; (device = statistics->first_pending);
	     statistics->first_pending = device->next_pending) {
		device->is_pending = false;
		if (flush(device))
			return -ENOMEM;
	}
	return 0;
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
	const struct device_states *device =
		index_array_find(&statistics->devices, report->device->index);
	json_t *operations = json_object();
	int result = 0;

	for (int op = 0; op < OP_COUNT; op++) {
		report->operations[op] = json_object();
		tree_add(&operations, op_names[op], report->operations[op]);
	}
	if (!operations)
		result = -ENOMEM;
	for (size_t i = 0; !result && i < ARRAY_SIZE(table); i++)
		result = describe_one(table[i], device ? device->states[i] : NULL, report);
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
			.window_ns = info_window_length(info),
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
