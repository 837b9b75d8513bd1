/* Shares memory and the page among the devices' recorders, and feeds them the requests. */
#include <stdlib.h>
#include <string.h>

#include "analyze/views/charts/charts.h"
#include "analyze/views/charts/recorder.h"
#include "base/array.h"
#include "base/index_array.h"

/* A column takes under 2 KiB, and all devices share a pool of them. */
#define POOL_COLUMNS 12288
#define MAX_COLUMNS 1024
#define MIN_COLUMNS 16
#define MAX_RECORDERS 512

/* The devices' charts and tables share this part of the page's 3 MB. */
#define MAX_CHARTED 12
#define PAGE_BYTES 1500000
#define TABLE_BYTES_PER_DEVICE 30000

struct charts {
	const struct trace_info *info;
	struct index_array by_device;
	struct chart_recorder *recorders[MAX_RECORDERS];
	size_t count;
	size_t columns;
	struct owners owners;
};

static int find_or_add_owner(struct owners *owners, const struct process *process, enum op op)
{
	struct party party = party_from_process(process);
	uint64_t key = party_key(&party) * OP_COUNT + op;
	uint16_t *known = map_get(&owners->by_name, key);
	size_t number = owners->count + 1;

	if (known)
		return *known;
	if (number == OWNER_OTHER)
		return OWNER_OTHER;
	known = malloc(sizeof(*known));
	if (!known || array_reserve(owners->list, owners->capacity, number + 1) ||
	    map_put(&owners->by_name, key, known)) {
		free(known);
		return -ENOMEM;
	}
	owners->list[number] = (struct owner){ process, op };
	owners->count = *known = number;
	return *known;
}

/* Counts a read, write or discard. Returns its owner's number, or -ENOMEM. */
static int count_owner(struct owners *owners, const struct request *request)
{
	size_t index = request->process->index;
	int number;

	if (unlikely(index >= owners->process_capacity) &&
	    array_reserve(owners->by_process, owners->process_capacity, index + 1))
		return -ENOMEM;
	number = owners->by_process[index].numbers[request->op];
	if (unlikely(!number)) {
		number = find_or_add_owner(owners, request->process, request->op);
		if (number < 0)
			return number;
		owners->by_process[index].numbers[request->op] = number;
	}
	if (likely(number != OWNER_OTHER))
		owners->list[number].requests++;
	return number;
}

/* Returns the recorder that has used its columns least, or NULL if none has any to spare. */
static struct chart_recorder *find_least_used(const struct charts *charts)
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
	const struct filter *filter = &charts->info->filter;
	struct chart_recorder *recorder, *donor;
	size_t columns = MAX_COLUMNS;

	while (columns > MIN_COLUMNS && columns * (charts->count + 1) > POOL_COLUMNS)
		columns /= 2;
	while (charts->columns + columns > POOL_COLUMNS && (donor = find_least_used(charts))) {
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
	const struct filter *filter = &charts->info->filter;
	int result = 0;

	*recorder = NULL;
	if (request->op == OP_PASSTHROUGH || !filter_selects_any_time(filter, request))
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
	    filter_selects_time(&charts->info->filter, request->issued_ns))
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
	    !filter_selects_time(&charts->info->filter, request->ended_ns))
		return 0;
	if (op_has_bios(request->op) && request->sectors)
		owner = count_owner(&charts->owners, request);
	if (owner < 0)
		return owner;
	chart_record_completion(recorder, request, owner);
	return 0;
}

static int consume(void *state, const struct batch *batch)
{
	return batch_visit(batch, state,
			   (struct record_handlers){ .request_issued = request_issued,
						     .request_ended = request_ended });
}

static void *create(const struct trace_info *info)
{
	struct charts *charts = calloc(1, sizeof(*charts));

	if (charts)
		charts->info = info;
	return charts;
}

struct candidate {
	struct chart_recorder *recorder;
	size_t first_finding; /* This is SIZE_MAX if no warning names the device. */
};

static size_t first_finding(const json_t *findings, const struct device *device)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(findings, index, finding) {
		const char *label = tree_string(finding, "device");
		const char *severity = tree_string(finding, "severity");

		if (label && !strcmp(label, device->label) && strcmp(severity, "info") != 0)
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

/* A device with a finding is the one that a reader zooms into. */
static size_t page_weight(const struct candidate *candidate)
{
	return candidate->first_finding == SIZE_MAX ? 1 : 4;
}

static int describe(const void *state, struct report_document *document)
{
	const struct charts *charts = state;
	struct candidate candidates[MAX_RECORDERS];
	int64_t end_ns = info_window_end(charts->info);
	size_t count = 0, weights = 0, bytes;
	int result = 0;

	for (size_t i = 0; i < charts->count; i++) {
		struct chart_recorder *recorder = charts->recorders[i];

		if (document->devices[recorder->device->index] &&
		    end_ns > recorder->timeline.start_ns)
			candidates[count++] = (struct candidate){
				recorder,
				first_finding(tree_at(document->root, "findings"), recorder->device)
			};
	}
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	count = MIN(count, MAX_CHARTED);
	bytes = PAGE_BYTES - count * TABLE_BYTES_PER_DEVICE;
	for (size_t i = 0; i < count; i++)
		weights += page_weight(&candidates[i]);
	for (size_t i = 0; i < count && !result; i++) {
		struct chart_recorder *recorder = candidates[i].recorder;

		result = tree_put(document->devices[recorder->device->index], "charts",
				  chart_describe(recorder, &charts->owners, end_ns,
						 bytes / weights * page_weight(&candidates[i])));
	}
	return result;
}

static void free_charts(void *state)
{
	struct charts *charts = state;

	if (!charts)
		return;
	for (size_t i = 0; i < charts->count; i++)
		chart_recorder_free(charts->recorders[i]);
	index_array_free(&charts->by_device, NULL);
	free(charts->owners.list);
	free(charts->owners.by_process);
	map_free(&charts->owners.by_name, free);
	free(charts);
}

const struct section charts_section = {
	.create = create,
	.ops = { RECORD_BIT(REQUEST_ISSUED) | RECORD_BIT(REQUEST_ENDED), consume },
	.describe = describe,
	.free = free_charts,
	.for_charts_only = true,
};
