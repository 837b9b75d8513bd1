/* Where reads and writes went, in the order submitted (Q) and in the order issued (D). */
#include "analyze/stats/json.h"
#include "analyze/stats/regions.h"
#include "analyze/stats/streams.h"
#include "analyze/views/report/statistic.h"

#define HOTTEST_REGIONS 5
#define MOSTLY 0.8

enum direction {
	FORWARD,
	BACKWARD,
};

struct series {
	uint64_t ios;
	struct histogram distances[2]; /* by enum direction; from the last I/O's end, never 0 */
	struct streams streams;
	struct regions regions;
};

struct seeks {
	struct series queued;
	struct series issued;
	struct series completed; /* only where the trace has neither Q nor D */
};

static int seek(struct series *series, uint64_t sector)
{
	uint64_t from = series->streams.current.end_sector;
	enum direction direction = sector < from ? BACKWARD : FORWARD;
	uint64_t distance = direction == BACKWARD ? from - sector : sector - from;

	if (series->ios && histogram_add(&series->distances[direction], MIN(distance, INT64_MAX)))
		return -ENOMEM;
	return streams_jump(&series->streams, sector);
}

static int follow(struct series *series, enum op op, uint64_t sector, uint32_t sectors)
{
	if (!sectors || (op != OP_READ && op != OP_WRITE))
		return 0;
	if (sector != series->streams.current.end_sector && seek(series, sector))
		return -ENOMEM;
	series->ios++;
	streams_extend(&series->streams, sectors);
	regions_add(&series->regions, sector);
	return 0;
}

static int follow_queued(void *record, const struct bio *bio)
{
	struct seeks *seeks = record;

	return follow(&seeks->queued, bio->op, bio->sector, bio->sectors);
}

static int follow_issued(void *record, const struct request *request)
{
	struct seeks *seeks = record;

	return follow(&seeks->issued, request->op, request->sector, request->sectors);
}

static bool has_only_completions(const struct device *device)
{
	return !device_saw(device, EVENT_QUEUE) && !device_saw(device, EVENT_ISSUE);
}

static int follow_completed(void *record, const struct request *request)
{
	struct seeks *seeks = record;

	if (!has_only_completions(request->device))
		return 0;
	return follow(&seeks->completed, request->op, request->sector, request->sectors);
}

static json_t *describe_hottest(struct series *series)
{
	struct regions *regions = &series->regions;
	json_t *rows = json_array();

	regions_rank(regions);
	for (size_t i = 0; i < MIN(regions->count, HOTTEST_REGIONS); i++) {
		const struct region *region = &regions->slots[i];
		const struct json_member members[] = {
			{ "sector", json_count(region->number * regions_sectors(regions)) },
			{ "sectors", json_count(regions_sectors(regions)) },
			{ "ios", json_count(region->ios) },
			{ "share", json_ratio(region->ios, series->ios) },
		};

		json_append(&rows, json_object_of(members));
	}
	return rows;
}

static const char *name_pattern(uint64_t steps, uint64_t contiguous, uint64_t sequential)
{
	if (!steps)
		return NULL;
	if (contiguous >= MOSTLY * steps)
		return "sequential";
	if (sequential >= MOSTLY * steps)
		return "interleaved";
	return steps - sequential >= MOSTLY * steps ? "random" : "mixed";
}

static json_t *describe_pattern(const struct series *series, uint64_t seeks)
{
	const struct streams *streams = &series->streams;
	uint64_t steps = series->ios - 1, contiguous = steps - seeks;
	uint64_t sequential = MAX(streams->sequential, contiguous);
	int64_t turns = histogram_percentile(&streams->taking_turns, 50);
	const struct json_member members[] = {
		{ "ios", json_count(series->ios) },
		{ "pattern", json_name(name_pattern(steps, contiguous, sequential)) },
		{ "contiguous_share", json_ratio(contiguous, steps) },
		{ "sequential_share", json_ratio(sequential, steps) },
		{ "streams", json_count(MAX(turns, sequential ? 1 : 0)) },
		{ "regions_touched", json_count(series->regions.count) },
	};

	return json_object_of(members);
}

static json_t *describe_distances(const struct series *series, const struct histogram *both)
{
	const struct json_member members[] = {
		{ "distance_sectors", histogram_summary(both) },
		{ "forward_sectors", histogram_summary(&series->distances[FORWARD]) },
		{ "backward_sectors", histogram_summary(&series->distances[BACKWARD]) },
		{ "distance_histogram", histogram_octaves(both) },
		{ "run_ios", histogram_summary(&series->streams.run_ios) },
		{ "run_bytes", histogram_summary(&series->streams.run_bytes) },
	};

	return json_object_of(members);
}

static json_t *describe_series(struct series *series)
{
	struct histogram both = { 0 };
	json_t *object = NULL;

	if (!series->ios)
		return json_null();
	if (!streams_finish(&series->streams) &&
	    !histogram_merge(&both, &series->distances[FORWARD]) &&
	    !histogram_merge(&both, &series->distances[BACKWARD]))
		object = describe_pattern(series, both.count);
	if (json_put_all(object, describe_distances(series, &both))) {
		json_decref(object);
		object = NULL;
	}
	json_add(&object, "hottest", describe_hottest(series));
	histogram_free(&both);
	return object;
}

static int describe_seeks(void *record, const struct device_report *report)
{
	struct seeks *seeks = record;

	return json_put(report->object, "seeks",
			json_pack("{so so so}", "queued", describe_series(&seeks->queued), "issued",
				  describe_series(&seeks->issued), "completed",
				  has_only_completions(report->device)
					  ? describe_series(&seeks->completed)
					  : json_null()));
}

static void clear_series(struct series *series)
{
	histogram_free(&series->distances[FORWARD]);
	histogram_free(&series->distances[BACKWARD]);
	streams_free(&series->streams);
}

static void release_seeks(void *record)
{
	struct seeks *seeks = record;

	clear_series(&seeks->queued);
	clear_series(&seeks->issued);
	clear_series(&seeks->completed);
}

const struct device_statistic seeks_statistic = {
	.record_bytes = sizeof(struct seeks),
	.bio_queued = follow_queued,
	.request_issued = follow_issued,
	.request_ended = follow_completed,
	.describe = describe_seeks,
	.release = release_seeks,
};
