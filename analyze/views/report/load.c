/*
 * Measures depth and busy time. A request adds its time only when it ends, because only then is it
 * known whether it was lost. Its time is clipped to the user's window, so a request that spans the
 * window counts although it ends outside it.
 */
#include <stdlib.h>

#include "analyze/stats/busy_time.h"
#include "analyze/views/report/sections.h"
#include "base/index_array.h"
#include "render/tree.h"

struct device_load {
	/* This sums each request's time from G, or the nearest event, to its end. */
	double outstanding_ns;
	double in_device_ns;
	/* This part of in_device_ns is not in outstanding_ns. */
	double flushes_in_device_ns;
	uint32_t max_queued;
	uint32_t max_in_device;
	struct busy_time busy;
};

struct load {
	const struct filter *filter;
	struct index_array devices;
	struct fold_queue folds;
};

/* Clips a span to the window, and returns the length that is left. */
static int64_t clip(const struct filter *filter, int64_t *from_ns, int64_t *to_ns)
{
	*from_ns = MAX(*from_ns, filter->start_ns);
	*to_ns = MIN(*to_ns, filter->end_ns);
	return MAX(*to_ns - *from_ns, 0);
}

static inline __attribute__((always_inline)) int add_service(struct load *load,
							     struct device_load *sums,
							     const struct request *request,
							     int64_t to_ns)
{
	int64_t from_ns = request->last_issued_ns;
	int64_t span_ns = clip(load->filter, &from_ns, &to_ns);

	if (!span_ns)
		return 0;
	sums->in_device_ns += span_ns;
	if (!op_has_bios(request->op))
		sums->flushes_in_device_ns += span_ns;
	sums->max_in_device = MAX(sums->max_in_device, request->in_device_on_issue);
	return busy_time_add(&sums->busy, &load->folds, request->device, from_ns, to_ns);
}

/* Where there is no D, a device is taken to be busy whenever it has I/O outstanding. */
static int add_outstanding(struct load *load, struct device_load *sums,
			   const struct request *request)
{
	int64_t from_ns = request_accounted_from(request), to_ns = request->ended_ns;
	int64_t span_ns = clip(load->filter, &from_ns, &to_ns);

	if (!span_ns)
		return 0;
	sums->outstanding_ns += span_ns;
	sums->max_queued = MAX(sums->max_queued, request->queued_on_arrival + 1);
	if (device_saw(request->device, EVENT_ISSUE))
		return 0;
	return busy_time_add(&sums->busy, &load->folds, request->device, from_ns, to_ns);
}

static int request_requeued(void *arg, const struct request *request)
{
	struct load *load = arg;
	struct device_load *sums;

	if (request->stage != STAGE_IN_DEVICE || !filter_selects_any_time(load->filter, request))
		return 0;
	sums = index_array_get(&load->devices, request->device->index, sizeof(*sums));
	return sums ? add_service(load, sums, request, request->last_event_ns) : -ENOMEM;
}

/* Returns when the request last left the device, unless it was never issued or was requeued. */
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
	struct device_load *sums;

	if (request->outcome == OUTCOME_LOST || !filter_selects_any_time(load->filter, request))
		return 0;
	sums = index_array_get(&load->devices, request->device->index, sizeof(*sums));
	if (!sums || add_service(load, sums, request, service_end(request)) ||
	    (op_has_bios(request->op) && add_outstanding(load, sums, request)))
		return -ENOMEM;
	return 0;
}

static int fold(void *arg, const struct snapshot *in_flight)
{
	return fold_queue_run(&((struct load *)arg)->folds, in_flight);
}

static int consume(void *load, const struct batch *batch)
{
	return batch_visit(batch, load,
			   (struct record_handlers){ .request_requeued = request_requeued,
						     .request_ended = request_ended,
						     .in_flight = fold });
}

static int64_t snapshot_due(const void *arg)
{
	return fold_queue_due_ns(&((const struct load *)arg)->folds, INT64_MAX);
}

static void *load_create(const struct trace_info *info)
{
	struct load *load = calloc(1, sizeof(*load));

	if (load)
		load->filter = &info->filter;
	return load;
}

static json_t *describe_depth(double sum_ns, int64_t window_ns, uint32_t max, bool max_is_known)
{
	return json_pack("{so so}", "mean", ratio_json(MAX(sum_ns, 0), window_ns), "max",
			 max_is_known && window_ns > 0 ? count_json(max) : json_null());
}

static json_t *describe_device(const struct device_load *sums, const struct device *device,
			       int64_t window_ns, bool partial)
{
	bool submits = device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_GET_REQUEST) ||
		       device_saw(device, EVENT_INSERT);
	bool issues = device_saw(device, EVENT_ISSUE);
	/* The depth that a request meets includes those filtered out, or later judged lost. */
	bool max_is_known = !partial && !device->tally.lost;
	int64_t known_ns =
		device_saw(device, EVENT_COMPLETE) && (submits || issues) ? window_ns : 0;
	int64_t busy_ns = interval_union_total(&sums->busy.spans);
	double queued_ns = sums->outstanding_ns - sums->in_device_ns + sums->flushes_in_device_ns;
	const struct tree_member depths[] = {
		{ "queue", describe_depth(queued_ns, submits && issues ? known_ns : 0,
					  sums->max_queued, max_is_known) },
		{ "device", describe_depth(sums->in_device_ns, issues ? known_ns : 0,
					   sums->max_in_device, max_is_known) },
		{ "outstanding",
		  json_pack("{so}", "mean",
			    ratio_json(sums->outstanding_ns, submits ? known_ns : 0)) },
	};
	const struct tree_member members[] = {
		{ "busy_ns", measure_json(known_ns > 0 ? busy_ns : TIME_ABSENT) },
		{ "busy_share", ratio_json(busy_ns, known_ns) },
		{ "depth", tree_object_of(depths) },
	};

	return tree_object_of(members);
}

static int describe_load(const void *state, struct report_document *document)
{
	const struct trace_info *info = document->info;
	int64_t window_ns = info_window_length(info);
	const struct load *load = state;
	const struct device_load idle = { 0 };

	for (size_t i = 0; i < info_device_count(info); i++) {
		const struct device *device = info_device(info, i);
		const struct device_load *sums = index_array_find(&load->devices, i) ?: &idle;

		if (document->devices[i] &&
		    tree_put_all(document->devices[i],
				 describe_device(sums, device, window_ns,
						 filter_is_partial(&info->filter))))
			return -ENOMEM;
	}
	return 0;
}

static void device_load_free(void *sums)
{
	interval_union_free(&((struct device_load *)sums)->busy.spans);
}

static void load_free(void *state)
{
	struct load *load = state;

	index_array_free(&load->devices, device_load_free);
	free(load);
}

const struct section load_section = {
	.create = load_create,
	.ops = { RECORD_BIT(REQUEST_REQUEUED) | RECORD_BIT(REQUEST_ENDED), consume, snapshot_due },
	.describe = describe_load,
	.free = load_free,
};
