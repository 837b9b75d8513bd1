/* Counts what /proc/diskstats would have counted, and what became of each bio and request. */
#include "analyze/views/report/sections.h"
#include "base/units.h"
#include "render/tree.h"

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
		tree_add(&object, keys[op][0],
			 count_json(operations[op].outcomes[OUTCOME_COMPLETED]));
		tree_add(&object, keys[op][1], count_json(operations[op].merges));
		tree_add(&object, keys[op][2], count_json(operations[op].sectors));
	}
	tree_add(&object, "flushes", count_json(operations[OP_FLUSH].outcomes[OUTCOME_COMPLETED]));
	return object;
}

static uint64_t sum_outcomes(const uint64_t *outcomes)
{
	return outcomes[OUTCOME_COMPLETED] + outcomes[OUTCOME_UNFINISHED] + outcomes[OUTCOME_LOST];
}

static json_t *describe_outcomes(const char *sum_key, const uint64_t *outcomes)
{
	json_t *object = json_pack("{so}", sum_key, count_json(sum_outcomes(outcomes)));

	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		tree_add(&object, outcome_names[outcome], count_json(outcomes[outcome]));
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
			 ratio_json(counts->outcomes[OUTCOME_COMPLETED], seconds),
			 "bytes_per_second", ratio_json((double)sectors * SECTOR_BYTES, seconds));
}

static json_t *describe_counts(const struct operation_counts *counts)
{
	const struct tree_member members[] = {
		{ "seen", count_json(sum_outcomes(counts->outcomes)) },
		{ "requests", count_json(counts->outcomes[OUTCOME_COMPLETED]) },
		{ "sectors", count_json(counts->sectors) },
		{ "merges", count_json(counts->merges) },
		{ "errors", count_json(counts->errors) },
	};

	return tree_object_of(members);
}

static json_t *describe_totals(const struct operation_counts *sum,
			       const struct operation_counts *operations)
{
	static const char *const keys[] = { "reads", "writes", "discards" };
	json_t *object = describe_counts(sum);

	for (size_t op = 0; op < ARRAY_SIZE(keys); op++)
		tree_add(&object, keys[op], count_json(operations[op].outcomes[OUTCOME_COMPLETED]));
	return object;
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
	const struct tree_member members[] = {
		{ "bios", describe_outcomes("queued", counters->bios) },
		{ "requests", describe_outcomes("seen", all.outcomes) },
		{ "splits", count_json(count_events(report, EVENT_SPLIT, counters->splits)) },
		{ "requeues", count_json(count_events(report, EVENT_REQUEUE, counters->requeues)) },
		{ "errors", count_json(all.errors) },
		{ "orphans", count_json(tally->orphans) },
		{ "orphans_at_start", count_json(tally->orphans_at_start) },
		{ "reordered", count_json(tally->reordered) },
		{ "pushed_out", count_json(tally->pushed_out) },
	};

	return tree_object_of(members);
}

static int describe_counters(const void *state, const struct device_report *report)
{
	const struct counters *counters = state;
	const struct operation_counts *operations = counters->operations;
	const struct operation_counts totals = sum_operations(operations, OP_DISCARD);
	uint64_t moved_sectors = operations[OP_READ].sectors + operations[OP_WRITE].sectors;
	int result = tree_put(report->object, "counters", describe_diskstats(operations));

	for (int op = 0; op < OP_COUNT; op++) {
		result |= tree_put_all(report->operations[op], describe_counts(&operations[op]));
		result |= tree_put_all(
			report->operations[op],
			describe_rates(report, &operations[op], operations[op].sectors));
	}
	result |= tree_put(report->object, "totals", describe_totals(&totals, operations));
	result |= tree_put_all(report->object, describe_rates(report, &totals, moved_sectors));
	return result | tree_put_all(report->object, describe_accounting(counters, report));
}

static int consume(void *state, const struct device_batch *batch)
{
	return device_batch_each(batch, RECORD_BIO_ENDED, count_bio, state) |
	       device_batch_each(batch, RECORD_REQUEST_ENDED, count_request, state);
}

const struct device_statistic counters_statistic = {
	.state_bytes = sizeof(struct counters),
	.consume = consume,
	.describe = describe_counters,
};
