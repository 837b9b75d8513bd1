#include "analyze/views/explain/medians.h"

#include <stdlib.h>

#include "analyze/stats/histogram.h"
#include "base/record_map.h"

#define MAX_HISTOGRAMS 512 /* beyond this, only devices get new ones */
#define MIN_REQUESTS 3

static uint64_t key_of(const struct request *request, const struct process *program)
{
	uint64_t who = program ? program->index + 1 : 0;

	return (who << 32) + (uint64_t)request->device->index * OP_COUNT + request->op;
}

static int add(struct medians *medians, const struct request *request,
	       const struct process *program)
{
	uint64_t key = key_of(request, program);
	struct histogram *histogram = map_get(&medians->histograms, key);

	if (!histogram && program && medians->histograms.count >= MAX_HISTOGRAMS)
		return 0;
	if (!histogram)
		histogram = map_get_or_add(&medians->histograms, key, sizeof(*histogram));
	return histogram ? histogram_add(histogram, request_latency(request)) : -ENOMEM;
}

int medians_add(struct medians *medians, const struct request *request,
		const struct process *program)
{
	return add(medians, request, NULL) | add(medians, request, program);
}

int64_t medians_get(const struct medians *medians, const struct request *request,
		    const struct process *program)
{
	const struct histogram *histogram = map_get(&medians->histograms, key_of(request, program));

	return histogram && histogram->count >= MIN_REQUESTS ? histogram_percentile(histogram, 50)
							     : TIME_ABSENT;
}

static void release(void *histogram)
{
	histogram_free(histogram);
	free(histogram);
}

void medians_free(struct medians *medians)
{
	map_free(&medians->histograms, release);
}
