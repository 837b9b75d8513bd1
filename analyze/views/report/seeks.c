/* Describes where reads and writes went, in the order submitted (Q) and in the order issued (D). */
#include "analyze/stats/regions.h"
#include "analyze/stats/sequential.h"
#include "analyze/views/report/sections.h"
#include "render/tree.h"

#define MAX_HOT_REGIONS 5
#define MIN_PATTERN_SHARE 0.8

enum direction {
	FORWARD,
	BACKWARD,
};

struct run_totals {
	uint64_t sequential;         /* This counts the I/Os that continued a run. */
	struct histogram ios, bytes; /* These hold each run of two I/Os or more. */
};

struct series {
	uint64_t ios;
	/* These hold the nonzero distances from the last I/O's end, by enum direction. */
	struct histogram distances[2];
	/* These are the runs that the detector no longer holds. */
	struct run_totals forgotten;
	/* A run's tag is the value that this count had when the run was suspended. */
	int64_t resumptions;
	/* This holds how many runs were under way at each resumption. */
	struct histogram concurrent;
	struct run_detector runs;
	struct regions regions;
};

struct seeks {
	struct series queued;
	struct series issued;
	/* This is filled only if the trace has neither Q nor D. */
	struct series completed;
};

static int count_run(struct run_totals *totals, const struct run *run)
{
	if (!run_is_sequential(run))
		return 0;
	totals->sequential += run->ios - 1;
	return histogram_add(&totals->ios, run->ios) |
	       histogram_add(&totals->bytes, run->sectors * SECTOR_BYTES);
}

static void run_totals_free(struct run_totals *totals)
{
	histogram_free(&totals->ios);
	histogram_free(&totals->bytes);
}

static inline __attribute__((always_inline)) int seek(struct series *series, uint64_t sector)
{
	struct run *current = &series->runs.current, *oldest = run_detector_oldest(&series->runs);
	uint64_t from = current->end_sector;
	enum direction direction = sector < from ? BACKWARD : FORWARD;
	uint64_t distance = direction == BACKWARD ? from - sector : sector - from;

	if (oldest->ios > 1 && count_run(&series->forgotten, oldest))
		return -ENOMEM;
	current->tag = series->resumptions;
	run_detector_jump(&series->runs, sector);
	if (current->ios + 1 >= MIN_RESUMED_RUN_IOS &&
	    histogram_add(&series->concurrent, ++series->resumptions - current->tag))
		return -ENOMEM;
	return series->ios ? histogram_add(&series->distances[direction], MIN(distance, INT64_MAX))
			   : 0;
}

static inline __attribute__((always_inline)) int add_io(struct series *series, enum op op,
							uint64_t sector, uint32_t sectors)
{
	if (!sectors || (op != OP_READ && op != OP_WRITE))
		return 0;
	if (sector != series->runs.current.end_sector && seek(series, sector))
		return -ENOMEM;
	series->ios++;
	run_detector_extend(&series->runs, sectors);
	regions_add(&series->regions, sector);
	return 0;
}

static int add_queued(void *state, const struct bio *bio)
{
	struct seeks *seeks = state;

	return add_io(&seeks->queued, bio->op, bio->sector, bio->sectors);
}

static int add_issued(void *state, const struct request *request)
{
	struct seeks *seeks = state;

	return add_io(&seeks->issued, request->op, request->sector, request->sectors);
}

static bool has_only_completions(const struct device *device)
{
	return !device_saw(device, EVENT_QUEUE) && !device_saw(device, EVENT_ISSUE);
}

static int add_completed(void *state, const struct request *request)
{
	struct seeks *seeks = state;

	return add_io(&seeks->completed, request->op, request->sector, request->sectors);
}

static json_t *describe_hottest(const struct series *series)
{
	const struct regions *regions = &series->regions;
	struct region hottest[MAX_HOT_REGIONS];
	size_t count = regions_hottest(regions, hottest, MAX_HOT_REGIONS);
	json_t *rows = json_array();

	for (const struct region *region = hottest; region < hottest + count; region++) {
		const struct tree_member members[] = {
			{ "sector", count_json(region->number * regions_sectors(regions)) },
			{ "sectors", count_json(regions_sectors(regions)) },
			{ "ios", count_json(region->ios) },
			{ "share", ratio_json(region->ios, series->ios) },
		};

		tree_append(&rows, tree_object_of(members));
	}
	return rows;
}

static const char *name_pattern(uint64_t steps, uint64_t contiguous, uint64_t sequential)
{
	if (!steps)
		return NULL;
	if (contiguous >= MIN_PATTERN_SHARE * steps)
		return "sequential";
	if (sequential >= MIN_PATTERN_SHARE * steps)
		return "interleaved";
	return steps - sequential >= MIN_PATTERN_SHARE * steps ? "random" : "mixed";
}

static json_t *describe_pattern(const struct series *series, const struct run_totals *runs,
				uint64_t seeks)
{
	uint64_t steps = series->ios - 1, contiguous = steps - seeks;
	uint64_t sequential = MAX(runs->sequential, contiguous);
	int64_t streams = histogram_percentile(&series->concurrent, 50);
	const struct tree_member members[] = {
		{ "ios", count_json(series->ios) },
		{ "pattern", name_json(name_pattern(steps, contiguous, sequential)) },
		{ "contiguous_share", ratio_json(contiguous, steps) },
		{ "sequential_share", ratio_json(sequential, steps) },
		{ "streams", count_json(MAX(streams, sequential ? 1 : 0)) },
		{ "regions_touched", count_json(series->regions.count) },
	};

	return tree_object_of(members);
}

static json_t *describe_distances(const struct series *series, const struct run_totals *runs,
				  const struct histogram *both)
{
	const struct tree_member members[] = {
		{ "distance_sectors", histogram_summary(both) },
		{ "forward_sectors", histogram_summary(&series->distances[FORWARD]) },
		{ "backward_sectors", histogram_summary(&series->distances[BACKWARD]) },
		{ "distance_histogram", histogram_octaves(both) },
		{ "run_ios", histogram_summary(&runs->ios) },
		{ "run_bytes", histogram_summary(&runs->bytes) },
	};

	return tree_object_of(members);
}

static int count_all_runs(struct run_totals *totals, const struct series *series)
{
	int result = count_run(totals, &series->runs.current);

	for (size_t i = 0; i < MAX_SUSPENDED_RUNS; i++)
		result |= count_run(totals, &series->runs.suspended[i]);
	totals->sequential += series->forgotten.sequential;
	return result | histogram_merge(&totals->ios, &series->forgotten.ios) |
	       histogram_merge(&totals->bytes, &series->forgotten.bytes);
}

static json_t *describe_series(const struct series *series)
{
	struct run_totals runs = { 0 };
	struct histogram both = { 0 };
	json_t *object = NULL;

	if (!series->ios)
		return json_null();
	if (!count_all_runs(&runs, series) &&
	    !histogram_merge(&both, &series->distances[FORWARD]) &&
	    !histogram_merge(&both, &series->distances[BACKWARD]))
		object = describe_pattern(series, &runs, both.count);
	if (tree_put_all(object, describe_distances(series, &runs, &both))) {
		json_decref(object);
		object = NULL;
	}
	tree_add(&object, "hottest", describe_hottest(series));
	histogram_free(&both);
	run_totals_free(&runs);
	return object;
}

static int describe_seeks(const void *state, const struct device_report *report)
{
	const struct seeks *seeks = state;

	return tree_put(report->object, "seeks",
			json_pack("{so so so}", "queued", describe_series(&seeks->queued), "issued",
				  describe_series(&seeks->issued), "completed",
				  has_only_completions(report->device)
					  ? describe_series(&seeks->completed)
					  : json_null()));
}

static void series_free(struct series *series)
{
	histogram_free(&series->distances[FORWARD]);
	histogram_free(&series->distances[BACKWARD]);
	histogram_free(&series->concurrent);
	run_totals_free(&series->forgotten);
}

static void seeks_free(void *state)
{
	struct seeks *seeks = state;

	series_free(&seeks->queued);
	series_free(&seeks->issued);
	series_free(&seeks->completed);
}

static int consume(void *state, const struct device_batch *batch)
{
	const struct request *ended = batch->items[RECORD_REQUEST_ENDED][0];

	if (batch->counts[RECORD_REQUEST_ENDED] && has_only_completions(ended->device) &&
	    device_batch_each(batch, RECORD_REQUEST_ENDED, add_completed, state))
		return -ENOMEM;
	return device_batch_each(batch, RECORD_BIO_QUEUED, add_queued, state) |
	       device_batch_each(batch, RECORD_REQUEST_ISSUED, add_issued, state);
}

const struct device_statistic seeks_statistic = {
	.state_bytes = sizeof(struct seeks),
	.consume = consume,
	.describe = describe_seeks,
	.free = seeks_free,
};
