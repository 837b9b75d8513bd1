#include "analyze/views/charts/charts.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/views/charts/describe.h"
#include "base/compare.h"
#include "base/index_array.h"
#include "render/tree.h"

/* Memory: a column takes under 2 KiB, and all devices share a pool of them. */
#define POOL_COLUMNS 4096
#define MAX_COLUMNS 1024
#define MIN_COLUMNS 16
#define MAX_RECORDERS 512

/* The page: the devices' charts and tables share what the rest leaves of 3 MB. */
#define MAX_CHARTED 12
#define PAGE_BYTES 2700000
#define TABLE_BYTES_PER_DEVICE 60000

struct charts {
	struct analysis *analysis;
	struct index_array by_device;
	struct chart_recorder *recorders[MAX_RECORDERS];
	size_t count;
	size_t columns;
	struct owners owners;
};

/* The recorder that has made least use of its columns, or NULL if none has any to spare. */
static struct chart_recorder *most_wasteful(const struct charts *charts)
{
	struct chart_recorder *worst = NULL;

	for (size_t i = 0; i < charts->count; i++) {
		struct chart_recorder *recorder = charts->recorders[i];

		if (recorder->timeline.max_cells > MIN_COLUMNS &&
		    (!worst || (recorder->requests + 1) * worst->timeline.max_cells <
				       (worst->requests + 1) * recorder->timeline.max_cells))
			worst = recorder;
	}
	return worst;
}

static int add_recorder(struct charts *charts, const struct device *device)
{
	const struct filter *filter = &charts->analysis->filter;
	struct chart_recorder *recorder, *donor;
	size_t columns = MAX_COLUMNS;

	while (columns > MIN_COLUMNS && columns * (charts->count + 1) > POOL_COLUMNS)
		columns /= 2;
	while (charts->columns + columns > POOL_COLUMNS && (donor = most_wasteful(charts))) {
		timeline_shrink(&donor->timeline, donor->timeline.max_cells / 2);
		charts->columns -= donor->timeline.max_cells;
	}
	recorder = index_array_get(&charts->by_device, device->index, sizeof(*recorder));
	if (!recorder ||
	    chart_recorder_init(recorder, device, columns, filter->start_ns, filter->end_ns))
		return -ENOMEM;
	charts->recorders[charts->count++] = recorder;
	charts->columns += columns;
	return 0;
}

/* Leaves `recorder` NULL if the request is not to be charted. */
static inline int find_recorder(struct charts *charts, const struct request *request,
				struct chart_recorder **recorder)
{
	const struct filter *filter = &charts->analysis->filter;
	int result = 0;

	*recorder = NULL;
	if (request->op == OP_PASSTHROUGH ||
	    (filter->narrows && !filter_selects_io(filter, request->device, &request->origin,
						   request->process, request->op)))
		return 0;
	if (unlikely(!index_array_find(&charts->by_device, request->device->index)) &&
	    charts->count < MAX_RECORDERS)
		result = add_recorder(charts, request->device);
	if (!result)
		*recorder = index_array_find(&charts->by_device, request->device->index);
	return result;
}

static int request_issued(void *arg, const struct request *request)
{
	struct charts *charts = arg;
	struct chart_recorder *recorder;
	int result = find_recorder(charts, request, &recorder);

	if (recorder && request->sectors && request->issued_ns == request->last_issued_ns &&
	    filter_selects_time(&charts->analysis->filter, request->issued_ns))
		chart_record_issue(recorder, request);
	return result;
}

static int request_ended(void *arg, const struct request *request)
{
	struct charts *charts = arg;
	struct chart_recorder *recorder;
	int result = find_recorder(charts, request, &recorder), owner = 0;

	if (!recorder || request->outcome == OUTCOME_LOST)
		return result;
	chart_record_depth(recorder, request);
	if (request->outcome != OUTCOME_COMPLETED ||
	    !filter_selects_time(&charts->analysis->filter, request->ended_ns))
		return 0;
	if (op_has_bios(request->op) && request->sectors)
		owner = owners_count(&charts->owners, request);
	if (owner < 0)
		return owner;
	chart_record_completion(recorder, request, owner);
	return 0;
}

static void *create(struct analysis *analysis)
{
	struct charts *charts = calloc(1, sizeof(*charts));
	struct tracker_listener listener = {
		.arg = charts,
		.request_issued = request_issued,
		.request_ended = request_ended,
	};

	if (!charts || tracker_listen(analysis->tracker, &listener)) {
		free(charts);
		return NULL;
	}
	charts->analysis = analysis;
	return charts;
}

struct candidate {
	struct chart_recorder *recorder;
	size_t first_finding; /* SIZE_MAX if no warning names the device */
};

static size_t first_finding(const json_t *findings, const struct device *device)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(findings, index, finding) {
		const char *label = tree_find_string(finding, "device");
		const char *severity = tree_find_string(finding, "severity");

		if (label && severity && !strcmp(label, device->label) &&
		    strcmp(severity, "info") != 0)
			return index;
	}
	return SIZE_MAX;
}

static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	return COMPARE(a->first_finding, b->first_finding)
		?: COMPARE(b->recorder->requests, a->recorder->requests)
		?: COMPARE(a->recorder->device->number, b->recorder->device->number);
}

static int describe(void *state, struct report_document *document)
{
	struct charts *charts = state;
	struct candidate candidates[MAX_RECORDERS];
	int64_t end_ns = analysis_window_end(charts->analysis);
	size_t count = 0;
	int result = 0;

	for (size_t i = 0; i < charts->count; i++) {
		struct chart_recorder *recorder = charts->recorders[i];

		if (document->devices[recorder->device->index] &&
		    end_ns > recorder->timeline.start_ns)
			candidates[count++] = (struct candidate){
				recorder, first_finding(tree_find(document->root, "findings"),
							recorder->device)
			};
	}
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	count = MIN(count, MAX_CHARTED);
	for (size_t i = 0; i < count && !result; i++) {
		struct chart_recorder *recorder = candidates[i].recorder;

		result = tree_put(document->devices[recorder->device->index], "charts",
				  chart_describe(recorder, &charts->owners, end_ns,
						 PAGE_BYTES / count - TABLE_BYTES_PER_DEVICE));
	}
	return result;
}

static void destroy(void *state)
{
	struct charts *charts = state;

	if (!charts)
		return;
	for (size_t i = 0; i < charts->count; i++)
		chart_recorder_free(charts->recorders[i]);
	index_array_free(&charts->by_device, NULL);
	owners_free(&charts->owners);
	free(charts);
}

const struct report_section charts_section = { create, describe, destroy, .for_charts_only = true };
