/*
 * Measures the time for which a device or a process had any request in flight. A request's interval
 * is added when it ends, so one that turns out to be lost adds nothing. Only a request that is
 * still in flight can cover an earlier gap, so a snapshot of those lets the other gaps be folded
 * away, and memory follows the number in flight.
 */
#pragma once

#include "analyze/stats/interval_union.h"
#include "analyze/track/records.h"
#include "base/util.h"

/* Each fold costs a snapshot. Processes fold sooner than devices, since there can be very many. */
#define MIN_DEVICE_SPANS_TO_FOLD 1024
#define MIN_PROCESS_SPANS_TO_FOLD 64

/* A zeroed one is empty. It must not move or be freed while it is in a queue that is in use. */
struct busy_time {
	struct interval_union spans; /* interval_union_total() of this is the result */
	const struct device *device;
	struct busy_time *next; /* in the queue */
	bool is_queued;
};

/* Holds a view's busy times that await a snapshot. A zeroed queue is empty. */
struct fold_queue {
	struct busy_time *first;
};

/*
 * Adds part of the life of a request on `device`, which is NULL if `busy` takes requests of any
 * device. Returns 0 or -ENOMEM.
 */
static inline int busy_time_add(struct busy_time *busy, struct fold_queue *queue,
				const struct device *device, int64_t from_ns, int64_t to_ns)
{
	size_t min_spans = device ? MIN_DEVICE_SPANS_TO_FOLD : MIN_PROCESS_SPANS_TO_FOLD;

	if (unlikely(interval_union_wants_fold(&busy->spans, min_spans)) && !busy->is_queued) {
		*busy = (struct busy_time){ busy->spans, device, queue->first, true };
		queue->first = busy;
	}
	return interval_union_add(&busy->spans, from_ns, to_ns);
}

/* Returns the time at which a view with this queue, and its own `due_ns`, wants a snapshot. */
static inline int64_t fold_queue_due_ns(const struct fold_queue *queue, int64_t due_ns)
{
	return queue->first ? 0 : due_ns;
}

/* Folds every busy time in the queue, and empties it. Returns 0 or -ENOMEM. */
int fold_queue_run(struct fold_queue *queue, const struct snapshot *in_flight);
