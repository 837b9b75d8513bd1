/* Counts the merges of each kind, and the sizes of bios and of the requests that they became. */
#include "analyze/views/report/sections.h"
#include "base/units.h"
#include "render/tree.h"

#define OPS_WITH_BIOS (OP_DISCARD + 1)

/* Empty flushes have no size, and are left out of the histograms. */
struct merges {
	uint64_t back, front, request, silent;
	struct repeating_histogram bios_per_request;
	struct repeating_histogram bio_bytes[OPS_WITH_BIOS];
	struct repeating_histogram request_bytes[OPS_WITH_BIOS];
};

static int add_bio(void *state, const struct bio *bio)
{
	struct merges *merges = state;

	if (!bio->sectors || !op_has_bios(bio->op))
		return 0;
	return repeating_histogram_add(&merges->bio_bytes[bio->op],
				       (int64_t)bio->sectors * SECTOR_BYTES);
}

static int add_request(void *state, const struct request *request)
{
	struct merges *merges = state;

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

/* The overall size leaves out discards, which move no data and would swamp the mean. */
static int describe_sizes(const struct repeating_histogram *sizes, const char *key,
			  const struct device_report *report, json_t *histograms)
{
	struct histogram overall = { 0 };
	int result = 0;

	for (int op = 0; op < OPS_WITH_BIOS; op++) {
		struct histogram own = { 0 };

		result |= histogram_merge_repeating(&own, &sizes[op]);
		result |= tree_put(report->operations[op], key, histogram_summary(&own));
		if (op != OP_DISCARD)
			result |= histogram_merge(&overall, &own);
		histogram_free(&own);
	}
	result |= tree_put(report->object, key, histogram_summary(&overall));
	result |= tree_put(histograms, key, histogram_octaves(&overall));
	histogram_free(&overall);
	return result;
}

static json_t *describe_kinds(const struct merges *merges, const struct histogram *bios)
{
	const struct tree_member members[] = {
		{ "back", count_json(merges->back) },
		{ "front", count_json(merges->front) },
		{ "request", count_json(merges->request) },
		{ "silent", count_json(merges->silent) },
		{ "bios_per_request", ratio_json(histogram_sum(bios), bios->count) },
		{ "bios_in_request", histogram_summary(bios) },
	};

	return tree_object_of(members);
}

static int describe_merges(const void *state, const struct device_report *report)
{
	const struct merges *merges = state;
	struct histogram bios = { 0 };
	json_t *histograms = json_object();
	int result = histogram_merge_repeating(&bios, &merges->bios_per_request);

	result |= tree_put(report->object, "merges", describe_kinds(merges, &bios));
	histogram_free(&bios);
	result |= describe_sizes(merges->bio_bytes, "bio_bytes", report, histograms);
	result |= describe_sizes(merges->request_bytes, "request_bytes", report, histograms);
	return result | tree_put(report->object, "size_histograms", histograms);
}

static void merges_free(void *state)
{
	struct merges *merges = state;

	histogram_free(&merges->bios_per_request.histogram);
	for (int op = 0; op < OPS_WITH_BIOS; op++) {
		histogram_free(&merges->bio_bytes[op].histogram);
		histogram_free(&merges->request_bytes[op].histogram);
	}
}

static int consume(void *state, const struct device_batch *batch)
{
	return device_batch_each(batch, RECORD_BIO_ENDED, add_bio, state) |
	       device_batch_each(batch, RECORD_REQUEST_ENDED, add_request, state);
}

const struct device_statistic merges_statistic = {
	.state_bytes = sizeof(struct merges),
	.consume = consume,
	.describe = describe_merges,
	.free = merges_free,
};
