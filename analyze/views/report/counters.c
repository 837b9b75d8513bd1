/* Counts what /proc/diskstats would have counted, and what became of each bio and request. */
#include "analyze/stats/json.h"
#include "analyze/views/report/sections.h"
#include "base/units.h"

#define OUTCOME_COUNT (OUTCOME_LOST + 1)

struct operation_counts {
	uint64_t outcomes[OUTCOME_COUNT];
	uint64_t sectors;
	uint64_t merges;
	uint64_t errors;
};

struct counters {
	struct operation_counts operations[OP_COUNT];
	uint64_t bios[OUTCOME_COUNT];
	uint64_t splits;
	uint64_t requeues;
};

static int count_bio(void *state, const struct bio *bio)
{
	struct counters *counters = state;

	counters->bios[bio->outcome]++;
	counters->splits += bio->splits;
	return 0;
}

static int count_request(void *state, const struct request *request)
{
	struct counters *counters = state;
	struct operation_counts *counts = &counters->operations[request->op];

	counts->outcomes[request->outcome]++;
	counts->sectors += request->sectors_done;
	counts->merges += request_merges(request);
	counts->errors += request->error != 0;
	counters->requeues += request->requeues;
	return 0;
}

static json_t *describe_diskstats(const struct operation_counts *operations)
{
	static const char *const keys[][3] = {
		[OP_READ] = { "reads", "reads_merged", "sectors_read" },
		[OP_WRITE] = { "writes", "writes_merged", "sectors_written" },
		[OP_DISCARD] = { "discards", "discards_merged", "sectors_discarded" },
	};
	json_t *object = json_object();

	for (size_t op = 0; op < ARRAY_SIZE(keys); op++) {
		json_add(&object, keys[op][0],
			 json_count(operations[op].outcomes[OUTCOME_COMPLETED]));
		json_add(&object, keys[op][1], json_count(operations[op].merges));
		json_add(&object, keys[op][2], json_count(operations[op].sectors));
	}
	json_add(&object, "flushes", json_count(operations[OP_FLUSH].outcomes[OUTCOME_COMPLETED]));
	return object;
}

static uint64_t sum_outcomes(const uint64_t *outcomes)
{
	return outcomes[OUTCOME_COMPLETED] + outcomes[OUTCOME_UNFINISHED] + outcomes[OUTCOME_LOST];
}

static json_t *describe_outcomes(const char *sum_key, const uint64_t *outcomes)
{
	json_t *object = json_pack("{so}", sum_key, json_count(sum_outcomes(outcomes)));

	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		json_add(&object, outcome_names[outcome], json_count(outcomes[outcome]));
	return object;
}

/* With no C in the trace a rate is unknown, which is not the same as 0. */
static json_t *describe_rates(const struct device_report *report,
			      const struct operation_counts *counts, uint64_t sectors)
{
	double seconds = device_saw(report->device, EVENT_COMPLETE)
				 ? (double)report->window_ns / NS_PER_S
				 : 0;

	return json_pack("{so so}", "iops",
			 json_ratio(counts->outcomes[OUTCOME_COMPLETED], seconds),
			 "bytes_per_second", json_ratio((double)sectors * SECTOR_BYTES, seconds));
}

static json_t *describe_counts(const struct operation_counts *counts)
{
	const struct json_member members[] = {
		{ "seen", json_count(sum_outcomes(counts->outcomes)) },
		{ "requests", json_count(counts->outcomes[OUTCOME_COMPLETED]) },
		{ "sectors", json_count(counts->sectors) },
		{ "merges", json_count(counts->merges) },
		{ "errors", json_count(counts->errors) },
	};

	return json_object_of(members);
}

static struct operation_counts sum_operations(const struct operation_counts *operations,
					      enum op last)
{
	struct operation_counts sum = { 0 };

	for (const struct operation_counts *counts = operations; counts <= &operations[last];
	     counts++) {
		for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
			sum.outcomes[outcome] += counts->outcomes[outcome];
		sum.sectors += counts->sectors;
		sum.merges += counts->merges;
		sum.errors += counts->errors;
	}
	return sum;
}

/* The device's own count includes unmatched events, but cannot be used under a filter. */
static uint64_t count_events(const struct device_report *report, enum event_kind action,
			     uint64_t selected)
{
	return report->info->filter.narrows ? selected : report->device->tally.events[action];
}

static json_t *describe_accounting(const struct counters *counters,
				   const struct device_report *report)
{
	const struct device_tally *tally = &report->device->tally;
	const struct operation_counts all = sum_operations(counters->operations, OP_PASSTHROUGH);
	const struct json_member members[] = {
		{ "bios", describe_outcomes("queued", counters->bios) },
		{ "requests", describe_outcomes("seen", all.outcomes) },
		{ "splits", json_count(count_events(report, EVENT_SPLIT, counters->splits)) },
		{ "requeues", json_count(count_events(report, EVENT_REQUEUE, counters->requeues)) },
		{ "errors", json_count(all.errors) },
		{ "orphans", json_count(tally->orphans) },
		{ "orphans_at_start", json_count(tally->orphans_at_start) },
		{ "reordered", json_count(tally->reordered) },
		{ "pushed_out", json_count(tally->pushed_out) },
	};

	return json_object_of(members);
}

static int describe_counters(const void *state, const struct device_report *report)
{
	const struct counters *counters = state;
	const struct operation_counts *operations = counters->operations;
	const struct operation_counts totals = sum_operations(operations, OP_DISCARD);
	uint64_t moved_sectors = operations[OP_READ].sectors + operations[OP_WRITE].sectors;
	int result = json_put(report->object, "counters", describe_diskstats(operations));

	for (int op = 0; op < OP_COUNT; op++) {
		result |= json_put_all(report->operations[op], describe_counts(&operations[op]));
		result |= json_put_all(
			report->operations[op],
			describe_rates(report, &operations[op], operations[op].sectors));
	}
	result |= json_put(report->object, "totals", describe_counts(&totals));
	result |= json_put_all(report->object, describe_rates(report, &totals, moved_sectors));
	return result | json_put_all(report->object, describe_accounting(counters, report));
}

const struct device_statistic counters_statistic = {
	.state_bytes = sizeof(struct counters),
	.bio_ended = count_bio,
	.request_ended = count_request,
	.describe = describe_counters,
};
