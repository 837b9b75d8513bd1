/*
 * Depth and busy time. Each request adds its time when it ends, not as it passes, because only
 * then is it known whether it was lost, and a lost request counts for nothing. Time is cut to the
 * user's window, so that a request that spans the window counts although it ends outside it.
 */
#include <stdlib.h>

#include "analyze/stats/interval_union.h"
#include "analyze/stats/json.h"
#include "analyze/views/report/sections.h"
#include "base/array.h"
#include "base/index_array.h"

#define SPANS_BEFORE_FOLDING 1024

struct device_load {
	double outstanding_ns; /* summed over requests: from G, or what is nearest, to the end */
	double in_device_ns;
	double flushes_in_device_ns; /* the part of that which is not in outstanding_ns */
	uint32_t most_queued;
	uint32_t most_in_device;
	struct interval_union busy;
	size_t spans_after_folding;
};

struct load {
	const struct filter *filter;
	struct index_array devices;
	int64_t *moments_ns; /* scratch */
	size_t moment_capacity;
};

/* A hung request would otherwise keep every later gap in memory. */
static int fold_busy_time(struct load *load, struct device_load *record,
			  const struct device *device)
{
	size_t count = 0;

	for (const struct request *request = tracker_oldest(device); request;
	     request = tracker_next_oldest(request)) {
		if (array_reserve(load->moments_ns, load->moment_capacity, count + 3))
			return -ENOMEM;
		load->moments_ns[count++] = request_accounted_from(request);
		load->moments_ns[count++] = request->last_issued_ns;
		load->moments_ns[count++] = request->data_done_ns;
	}
	interval_union_fold(&record->busy, load->moments_ns, count);
	record->spans_after_folding = record->busy.count + count;
	return 0;
}

/* Returns the length of what is left of the span, which may be none. */
static int64_t clip(const struct filter *filter, int64_t *from_ns, int64_t *to_ns)
{
	*from_ns = MAX(*from_ns, filter->start_ns);
	*to_ns = MIN(*to_ns, filter->end_ns);
	return MAX(*to_ns - *from_ns, 0);
}

static int add_service(struct load *load, struct device_load *record, const struct request *request,
		       int64_t to_ns)
{
	int64_t from_ns = request->last_issued_ns;
	int64_t span_ns = clip(load->filter, &from_ns, &to_ns);

	if (!span_ns)
		return 0;
	record->in_device_ns += span_ns;
	if (!op_has_bios(request->op))
		record->flushes_in_device_ns += span_ns;
	record->most_in_device = MAX(record->most_in_device, request->in_device_on_issue);
	return interval_union_add(&record->busy, from_ns, to_ns);
}

/* Where there is no D, a device is taken to be busy whenever it has I/O outstanding. */
static int add_outstanding(struct load *load, struct device_load *record,
			   const struct request *request)
{
	int64_t from_ns = request_accounted_from(request), to_ns = request->ended_ns;
	int64_t span_ns = clip(load->filter, &from_ns, &to_ns);

	if (!span_ns)
		return 0;
	record->outstanding_ns += span_ns;
	record->most_queued = MAX(record->most_queued, request->queued_on_arrival + 1);
	if (device_saw(request->device, EVENT_ISSUE))
		return 0;
	return interval_union_add(&record->busy, from_ns, to_ns);
}

static bool is_selected(const struct filter *filter, const struct request *request)
{
	return !filter->narrows || filter_selects_io(filter, request->device, &request->origin,
						     request->process, request->op);
}

static int request_requeued(void *arg, const struct request *request)
{
	struct load *load = arg;
	struct device_load *record;

	if (request->stage != STAGE_IN_DEVICE || !is_selected(load->filter, request))
		return 0;
	record = index_array_get(&load->devices, request->device->index, sizeof(*record));
	return record ? add_service(load, record, request, request->last_event_ns) : -ENOMEM;
}

/* When its last stay in the device ended, unless it never got there or was requeued since. */
static int64_t service_end(const struct request *request)
{
	if (request->last_issued_ns == TIME_ABSENT)
		return TIME_ABSENT;
	if (request->data_done_ns != TIME_ABSENT)
		return request->data_done_ns;
	return request->stage == STAGE_IN_DEVICE ? request->ended_ns : TIME_ABSENT;
}

static int request_ended(void *arg, const struct request *request)
{
	struct load *load = arg;
	struct device_load *record;

	if (request->outcome == OUTCOME_LOST || !is_selected(load->filter, request))
		return 0;
	record = index_array_get(&load->devices, request->device->index, sizeof(*record));
	if (!record || add_service(load, record, request, service_end(request)) ||
	    (op_has_bios(request->op) && add_outstanding(load, record, request)))
		return -ENOMEM;
	if (unlikely(record->busy.count > SPANS_BEFORE_FOLDING + 2 * record->spans_after_folding))
		return fold_busy_time(load, record, request->device);
	return 0;
}

static void *create_load(struct analysis *analysis)
{
	struct load *load = calloc(1, sizeof(*load));
	const struct tracker_listener listener = { .arg = load,
						   .request_requeued = request_requeued,
						   .request_ended = request_ended };

	if (!load || tracker_listen(analysis->tracker, &listener)) {
		free(load);
		return NULL;
	}
	load->filter = &analysis->filter;
	return load;
}

static json_t *describe_depth(double sum_ns, int64_t window_ns, uint32_t most, bool most_is_known)
{
	return json_pack("{so so}", "mean", json_ratio(MAX(sum_ns, 0), window_ns), "max",
			 most_is_known && window_ns > 0 ? json_count(most) : json_null());
}

static json_t *describe_device(const struct device_load *record, const struct device *device,
			       int64_t window_ns, bool partial)
{
	bool submits = device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_GET_REQUEST) ||
		       device_saw(device, EVENT_INSERT);
	bool issues = device_saw(device, EVENT_ISSUE);
	/* The depth that a request meets includes those filtered out, or later judged lost. */
	bool peaks = !partial && !device->tally.lost;
	int64_t known_ns =
		device_saw(device, EVENT_COMPLETE) && (submits || issues) ? window_ns : 0;
	int64_t busy_ns = interval_union_total(&record->busy);
	double queued_ns =
		record->outstanding_ns - record->in_device_ns + record->flushes_in_device_ns;
	const struct json_member depths[] = {
		{ "queue", describe_depth(queued_ns, submits && issues ? known_ns : 0,
					  record->most_queued, peaks) },
		{ "device", describe_depth(record->in_device_ns, issues ? known_ns : 0,
					   record->most_in_device, peaks) },
		{ "outstanding",
		  json_pack("{so}", "mean",
			    json_ratio(record->outstanding_ns, submits ? known_ns : 0)) },
	};
	const struct json_member members[] = {
		{ "busy_ns", json_measure(known_ns > 0 ? busy_ns : TIME_ABSENT) },
		{ "busy_share", json_ratio(busy_ns, known_ns) },
		{ "depth", json_object_of(depths) },
	};

	return json_object_of(members);
}

static int describe_load(void *state, struct report_document *document)
{
	const struct analysis *analysis = document->analysis;
	int64_t window_ns = analysis_window_end(analysis) - analysis_window_start(analysis);
	struct load *load = state;

	for (size_t i = 0; i < tracker_device_count(analysis->tracker); i++) {
		const struct device *device = tracker_device(analysis->tracker, i);
		const struct device_load *record;

		if (!document->devices[i])
			continue;
		record = index_array_get(&load->devices, i, sizeof(*record));
		if (!record || json_put_all(document->devices[i],
					    describe_device(record, device, window_ns,
							    report_is_partial(analysis))))
			return -ENOMEM;
	}
	return 0;
}

static void release_device(void *record)
{
	interval_union_free(&((struct device_load *)record)->busy);
}

static void destroy_load(void *state)
{
	struct load *load = state;

	index_array_free(&load->devices, release_device);
	free(load->moments_ns);
	free(load);
}

const struct report_section load_section = { create_load, describe_load, destroy_load };
