/* How bios became requests: merges of each kind, and sizes before and after. */
#include "analyze/stats/histogram.h"
#include "analyze/stats/json.h"
#include "analyze/views/report/statistic.h"
#include "base/units.h"

#define OPS_WITH_BIOS (OP_DISCARD + 1)

/* Empty flushes have no size, and are left out of the histograms. */
struct merges {
	uint64_t back, front, request, silent;
	struct repeating_histogram bios_per_request;
	struct repeating_histogram bio_bytes[OPS_WITH_BIOS];
	struct repeating_histogram request_bytes[OPS_WITH_BIOS];
};

static int size_bio(void *record, const struct bio *bio)
{
	struct merges *merges = record;

	if (!bio->sectors || !op_has_bios(bio->op))
		return 0;
	return repeating_histogram_add(&merges->bio_bytes[bio->op],
				       (int64_t)bio->sectors * SECTOR_BYTES);
}

static int size_request(void *record, const struct request *request)
{
	struct merges *merges = record;

	if (!request->sectors || !op_has_bios(request->op))
		return 0;
	merges->back += request->back_merges;
	merges->front += request->front_merges;
	merges->request += request->request_merges;
	merges->silent += request->silent_merges;
	if (request->parts && repeating_histogram_add(&merges->bios_per_request, request->bios))
		return -ENOMEM;
	return repeating_histogram_add(&merges->request_bytes[request->op],
				       (int64_t)request->sectors * SECTOR_BYTES);
}

/* The overall size is of reads and writes: a discard moves no data, and would swamp the mean. */
static int describe_sizes(struct repeating_histogram *sizes, const char *key,
			  const struct device_report *report, json_t *histograms)
{
	struct histogram overall = { 0 };
	int result = 0;

	for (int op = 0; op < OPS_WITH_BIOS; op++) {
		result |= repeating_histogram_settle(&sizes[op]);
		result |= json_put(report->operations[op], key,
				   histogram_summary(&sizes[op].histogram));
		if (op != OP_DISCARD)
			result |= histogram_merge(&overall, &sizes[op].histogram);
	}
	result |= json_put(report->object, key, histogram_summary(&overall));
	result |= json_put(histograms, key, histogram_octaves(&overall));
	histogram_free(&overall);
	return result;
}

static json_t *describe_kinds(const struct merges *merges)
{
	const struct histogram *bios = &merges->bios_per_request.histogram;
	const struct json_member members[] = {
		{ "back", json_count(merges->back) },
		{ "front", json_count(merges->front) },
		{ "request", json_count(merges->request) },
		{ "silent", json_count(merges->silent) },
		{ "bios_per_request", json_ratio(histogram_sum(bios), bios->count) },
		{ "bios_in_request", histogram_summary(bios) },
	};

	return json_object_of(members);
}

static int describe_merges(void *record, const struct device_report *report)
{
	struct merges *merges = record;
	json_t *histograms = json_object();
	int result = repeating_histogram_settle(&merges->bios_per_request);

	result |= json_put(report->object, "merges", describe_kinds(merges));
	result |= describe_sizes(merges->bio_bytes, "bio_bytes", report, histograms);
	result |= describe_sizes(merges->request_bytes, "request_bytes", report, histograms);
	return result | json_put(report->object, "size_histograms", histograms);
}

static void release_merges(void *record)
{
	struct merges *merges = record;

	histogram_free(&merges->bios_per_request.histogram);
	for (int op = 0; op < OPS_WITH_BIOS; op++) {
		histogram_free(&merges->bio_bytes[op].histogram);
		histogram_free(&merges->request_bytes[op].histogram);
	}
}

const struct device_statistic merges_statistic = {
	.record_bytes = sizeof(struct merges),
	.bio_ended = size_bio,
	.request_ended = size_request,
	.describe = describe_merges,
	.release = release_merges,
};
