#include "analyze/stats/busy_time.h"

#include <errno.h>
#include <stdlib.h>

#define MOMENTS_OF_A_REQUEST 4

/* Lists the times at which an interval of these requests may yet start or end. */
static int64_t *list_moments(int64_t *next, const struct device_snapshot *device)
{
	for (size_t i = 0; i < device->count; i++) {
		const struct request *request = &device->requests[i];

		*next++ = request_start_ns(request);
		*next++ = request_accounted_from(request);
		if (request->last_issued_ns != TIME_ABSENT)
			*next++ = request->last_issued_ns;
		if (request->data_done_ns != TIME_ABSENT)
			*next++ = request->data_done_ns;
	}
	return next;
}

int fold_queue_run(struct fold_queue *queue, const struct snapshot *in_flight)
{
	size_t snapshot_size = in_flight->device_count;
	int64_t *moments_ns;

	if (!queue->first)
		return 0;
	for (size_t i = 0; i < in_flight->device_count; i++)
		snapshot_size += in_flight->devices[i].count;
	moments_ns = reallocarray(NULL, snapshot_size + 1, sizeof(int64_t[MOMENTS_OF_A_REQUEST]));
	if (!moments_ns)
		return -ENOMEM;
	for (struct busy_time *busy; (busy = queue->first); queue->first = busy->next) {
		int64_t *end = moments_ns;

		for (size_t i = 0; i < in_flight->device_count; i++)
			if (!busy->device || busy->device->index == i)
				end = list_moments(end, &in_flight->devices[i]);
		interval_union_fold(&busy->spans, moments_ns, end - moments_ns);
		busy->spans.fold_cost += snapshot_size;
		busy->is_queued = false;
	}
	free(moments_ns);
	return 0;
}
