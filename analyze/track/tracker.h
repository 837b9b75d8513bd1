/* What a tracker must provide, and what it may use of the dispatcher. Views never include this. */
#pragma once

#include "analyze/track/dispatcher.h"
#include "analyze/track/publisher.h"
#include "base/map.h"

/* This is nine years, so that sums and small multiples of times stay far from overflow. */
#define MAX_TRACE_NS (INT64_C(1) << 58)

/* A tracker follows some kinds of event. It needs a row in dispatcher.c, and only `track`. */
struct tracker_ops {
	void *(*create)(struct dispatcher *dispatcher); /* returns NULL without memory */
	void (*track)(struct dispatcher *dispatcher, void *tracker, const struct event *event);
	/* This gets each EVENT_LOST before the clock moves, so that a snapshot knows of the loss.
	 */
	void (*note_loss)(void *tracker, const struct event *mark, int64_t time_ns);
	/* Fills in its part of the snapshot, which must last until its next call. */
	void (*snapshot)(void *tracker, struct snapshot *snapshot);
	void (*wait_until)(void *tracker, uint64_t clock_ns); /* see dispatcher_wait_until() */
	void (*finish)(void *tracker);
	void (*free)(void *tracker);
};

/* Through these the tracker of waits sees each bio and request, before its record is published. */
struct block_observer {
	void (*bio_queued)(void *arg, struct bio *bio, const struct event *event);
	void (*request_ended)(void *arg, struct request *request);
};

/* The devices and processes that the trace has named so far. */
struct registry {
	struct map device_by_number;
	struct device **devices;
	size_t device_capacity;
	struct trace_devices device_list;
	struct map process_by_pid; /* under its latest name */
	struct map process_by_identity;
	struct process **processes; /* the first stands for the unknown process */
	size_t process_count, process_capacity;
};

struct dispatcher {
	int64_t now_ns;
	/* A tracker may take the events from `event` to `run_end`; see dispatcher_next_block(). */
	const struct event *event, *run_end;
	/* The tracker says here which request took the event, and what its device then holds. */
	uint64_t event_request_id;
	struct depth event_depth;
	bool clock_started, has_clock_note;
	uint64_t wall_less_trace_ns;
	bool views_may_lag;
	struct dispatcher_options options;
	struct registry registry;
	const struct block_observer *observer; /* NULL without a side stream */
	void *observer_arg;
	/* Views read this, so it must not share a cache line with what each event changes. */
	struct trace_totals totals;
	struct error error; /* may say more about the publisher's failure */
	struct publisher publisher;
	void *trackers[]; /* by row */
};

/* Keeps the first failure, which ends the pass. */
static inline void dispatcher_check(struct dispatcher *dispatcher, int result)
{
	if (unlikely(result < 0) && !dispatcher->publisher.failure)
		dispatcher->publisher.failure = result;
}

/* An event that is out of order happens "now", so that no span is ever negative. */
static inline int64_t dispatcher_time_of(const struct dispatcher *dispatcher, uint64_t clock_ns)
{
	int64_t time_ns = (int64_t)(clock_ns - dispatcher->totals.zero_ns);

	return MAX(dispatcher->now_ns, MIN(time_ns, MAX_TRACE_NS));
}

static inline void dispatcher_advance(struct dispatcher *dispatcher, uint64_t clock_ns)
{
	dispatcher->now_ns = dispatcher_time_of(dispatcher, clock_ns);
	if (unlikely(dispatcher->now_ns >= dispatcher->publisher.snapshot_due_ns))
		dispatcher_snapshot(dispatcher);
}

/*
 * This is the fast path, by which the block tracker takes a run of events in one call. It moves the
 * clock on to the next block event and returns it, or returns NULL where the run ends. Messages,
 * which can outnumber the events, only move the clock.
 */
static inline const struct event *dispatcher_next_block(struct dispatcher *dispatcher,
							const struct event *event)
{
	while (++event != dispatcher->run_end && event->kind <= EVENT_MESSAGE) {
		dispatcher_advance(dispatcher, event->time_ns);
		if (likely(event_is_block(event)))
			return event;
	}
	dispatcher->event = event - 1;
	return NULL;
}

/* These find a device or a process, or add it. They leave any failure in the dispatcher. */
int registry_init(struct registry *registry);
void registry_free(struct registry *registry);
/* Returns NULL on failure. */
struct device *registry_add_device(struct dispatcher *dispatcher, uint32_t number);
/* Returns the unknown process on failure. */
const struct process *registry_add_process(struct dispatcher *dispatcher, uint32_t pid,
					   const char *name);

/* This does the same for a thread that the side stream describes. The strings must last. */
const struct process *registry_describe_process(struct dispatcher *dispatcher,
						const struct process *like);

static inline struct device *registry_device(struct dispatcher *dispatcher, uint32_t number)
{
	struct device *device = map_get(&dispatcher->registry.device_by_number, number);

	return likely(device) ? device : registry_add_device(dispatcher, number);
}

static inline const struct process *registry_process(struct dispatcher *dispatcher, uint32_t pid)
{
	const struct process *process = map_get(&dispatcher->registry.process_by_pid, pid);

	return likely(process) ? process : registry_add_process(dispatcher, pid, "");
}

static inline const struct process *registry_unknown_process(const struct dispatcher *dispatcher)
{
	return dispatcher->registry.processes[0];
}
