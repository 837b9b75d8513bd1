/* The block tracker follows each bio and request through its events, and publishes the result. */
#include <stdlib.h>

#include "analyze/track/block/match.h"
#include "base/array.h"

#define PREFETCH_EVENTS 24
#define MIN_IN_FLIGHT_TO_PREFETCH 2048

static void (*const handlers[BLOCK_EVENT_KINDS])(const struct block_event *) = {
	[EVENT_QUEUE] = track_queue,
	[EVENT_SPLIT] = track_split,
	[EVENT_GET_REQUEST] = track_get_request,
	[EVENT_BACK_MERGE] = track_back_merge,
	[EVENT_FRONT_MERGE] = track_front_merge,
	[EVENT_INSERT] = track_insert,
	[EVENT_ISSUE] = track_issue,
	[EVENT_REQUEUE] = track_requeue,
	[EVENT_COMPLETE] = track_complete,
	[EVENT_REMAP] = track_remap,
};

static bool is_device_flush(const struct block_event *event)
{
	const struct event *raw = event->raw;
	bool writes = raw->categories & CATEGORY_WRITE;

	switch (raw->kind) {
	case EVENT_INSERT:
		return !writes;
	case EVENT_ISSUE:
	case EVENT_REQUEUE:
		return true;
	case EVENT_COMPLETE:
		/* An empty flush's C has the flag on dm and md, but not on a disk. */
		return !writes || raw->categories & CATEGORY_FS ||
		       (raw->flags & EVENT_FS_UNKNOWN && event->device->shared->has_requests);
	default:
		return false;
	}
}

/* Through tracepoints, an operation on zone 0 looks like a passthrough command, but it had a Q. */
static bool is_first_zone_operation(const struct block_event *event)
{
	uint32_t kinds = kind_of(OP_WRITE, event->raw->kind == EVENT_COMPLETE ? STAGE_IN_DEVICE
									      : STAGE_WAITING);
	const struct inflight_io *io = io_at_start(range_find(&event->device->starts, 0, 0, kinds));

	return io && !event->raw->block.bytes && !(io->request.categories & CATEGORY_FLUSH);
}

/* Corrects the range and operation of events with no data, and of passthrough commands. */
static void read_unusual(struct block_event *event)
{
	uint32_t categories = event->raw->categories;

	if (categories & CATEGORY_PC) {
		event->op = is_first_zone_operation(event) ? OP_WRITE : OP_PASSTHROUGH;
		event->sector = event->sectors = 0;
	} else if (event->raw->kind == EVENT_SPLIT) {
		return;
	} else if (categories & CATEGORY_FLUSH) {
		event->op = is_device_flush(event) ? OP_FLUSH : OP_WRITE;
		event->sector = 0;
	} else if (event->raw->kind == EVENT_COMPLETE && event->op == OP_READ && !event->sector) {
		event->op = OP_WRITE; /* some kernels send an empty flush as a read */
	} else if (event->sector == UINT64_MAX) {
		event->sector = 0;
	}
}

static bool is_request_event(const struct block_event *event)
{
	const uint32_t request_kinds =
		1 << EVENT_GET_REQUEST | 1 << EVENT_INSERT | 1 << EVENT_ISSUE;
	const struct event *raw = event->raw;

	return 1u << raw->kind & request_kinds || !op_has_bios(event->op) ||
	       (raw->categories & CATEGORY_FS && !(raw->flags & EVENT_FS_UNKNOWN));
}

static inline __attribute__((always_inline)) void track_event(struct block_event *event,
							      const struct event *raw)
{
	struct block_tracker *tracker = event->tracker;
	struct block_device *device = event->device;
	void (*handler)(const struct block_event *) = handlers[raw->kind];
	uint32_t categories = raw->categories;

	tracker->events++;
	if (unlikely(!device->tally.events[raw->kind]++))
		device_mark_seen(tracker, device, raw->kind);
	sequence_check(tracker, device, raw);
	if (!handler)
		return;
	event->raw = raw;
	event->sector = raw->block.sector;
	event->sectors = raw->block.bytes / SECTOR_BYTES;
	event->op = categories & CATEGORY_DISCARD ? OP_DISCARD
		    : categories & CATEGORY_WRITE ? OP_WRITE
						  : OP_READ;
	if (unlikely(!event->sectors || categories & CATEGORY_PC))
		read_unusual(event);
	if (unlikely(!device->shared->has_requests) && is_request_event(event)) {
		dispatcher_sync(tracker->dispatcher);
		device->shared->has_requests = true;
	}
	handler(event);
}

static void device_free(struct block_device *device)
{
	range_index_free(&device->starts);
	range_index_free(&device->ends);
	free(device->cpus);
	free(device);
}

/* Makes a block_device for each of the dispatcher's devices that has none yet. */
static int add_new_devices(struct block_tracker *tracker)
{
	const struct registry *registry = &tracker->dispatcher->registry;

	if (array_reserve(tracker->devices, tracker->device_capacity, registry->device_list.count))
		return -ENOMEM;
	while (tracker->device_count < registry->device_list.count) {
		struct block_device *device = calloc(1, sizeof(*device));

		if (!device)
			return -ENOMEM;
		if (range_index_init(&device->starts) || range_index_init(&device->ends)) {
			device_free(device);
			return -ENOMEM;
		}
		device->shared = registry->devices[tracker->device_count];
		device->last_flush_ns = TIME_ABSENT;
		list_init(&device->by_age);
		list_init(&device->unplaced_merges);
		list_init(&device->remaps);
		list_init(&device->flush_users);
		device->may_have_origin = device->shared->holder;
		tracker->devices[tracker->device_count++] = device;
	}
	return 0;
}

struct block_device *tracker_device(struct block_tracker *tracker, uint32_t number)
{
	const struct device *device = registry_device(tracker->dispatcher, number);

	if (!device)
		return NULL;
	if (unlikely(device->index >= tracker->device_count))
		dispatcher_check(tracker->dispatcher, add_new_devices(tracker));
	return device->index < tracker->device_count ? tracker->devices[device->index] : NULL;
}

static void push_out_oldest(struct block_tracker *tracker)
{
	struct block_device *device = tracker->devices[0];
	bool could_end;

	for (size_t i = 1; i < tracker->device_count; i++)
		if (tracker->devices[i]->in_flight > device->in_flight)
			device = tracker->devices[i];
	if (list_is_empty(&device->by_age)) {
		io_free(tracker, io_by_age(device->remaps.next));
		return;
	}
	/* In a trace without completions no request could ever end, so none counts as lost. */
	could_end = device_saw(device->shared, EVENT_COMPLETE) ||
		    device_saw(device->shared, EVENT_QUEUE);
	device->tally.pushed_out += could_end;
	io_end(tracker, io_by_age(device->by_age.next),
	       could_end ? OUTCOME_LOST : OUTCOME_UNFINISHED);
}

/* Enforces the limit on what is in flight and refills the pools. Returns false without memory. */
static bool upkeep(struct block_tracker *tracker)
{
	struct pool *pools[] = { &tracker->ios, &tracker->bios, &tracker->parts };
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pools) && !result; i++) {
		while (pool_in_use(pools[i]) > tracker->max_in_flight && pool_in_use(&tracker->ios))
			push_out_oldest(tracker);
		result = pool_reserve(pools[i], 2 * POOL_MARGIN);
	}
	tracker->needs_upkeep = false;
	dispatcher_check(tracker->dispatcher, result);
	return !result;
}

/*
 * With much in flight, an event would wait on memory for its hash chain, then for its I/O, and then
 * for what that points to. So each of these is asked for some events ahead.
 */
static inline __attribute__((always_inline)) void prefetch_ahead(const struct range_index *index,
								 const struct event *raw)
{
	const struct event *far = raw + PREFETCH_EVENTS, *middle = raw + PREFETCH_EVENTS / 2,
			   *near = raw + PREFETCH_EVENTS / 4;
	const struct inflight_io *io;

	__builtin_prefetch(range_chain(index, far->block.sector));
	if (middle->kind == EVENT_COMPLETE &&
	    (io = io_at_start(*range_chain(index, middle->block.sector)))) {
#pragma GCC unroll 8
		for (size_t at = 0; at < sizeof(*io) + CACHE_LINE_BYTES - 1; at += CACHE_LINE_BYTES)
			__builtin_prefetch((const char *)io + at);
	}
	if (near->kind == EVENT_COMPLETE &&
	    (io = io_at_start(*range_chain(index, near->block.sector))) && io->request.parts) {
		const char *bio = (const char *)container_of(io->request.parts, struct tracked_bio,
							     first_part);

		__builtin_prefetch(io->age.previous);
		__builtin_prefetch(io->age.next);
#pragma GCC unroll 4
		for (size_t at = 0; at < sizeof(struct tracked_bio) + CACHE_LINE_BYTES - 1;
		     at += CACHE_LINE_BYTES)
			__builtin_prefetch(bio + at);
	}
}

static inline __attribute__((always_inline)) void
track_run(struct block_tracker *tracker, const struct event *raw, bool prefetches)
{
	struct dispatcher *dispatcher = tracker->dispatcher;
	struct block_event event = { tracker };
	uint64_t number = UINT64_MAX;

	do {
		if (unlikely(raw->device != number)) {
			number = raw->device;
			event.device = tracker_device(tracker, number);
			if (!event.device)
				return;
		}
		if (prefetches && dispatcher->run_end - raw > PREFETCH_EVENTS)
			prefetch_ahead(&event.device->starts, raw);
		tracker->now_ns = dispatcher->now_ns;
		track_event(&event, raw);
		if (unlikely(tracker->needs_upkeep) && !upkeep(tracker))
			return;
	} while ((raw = dispatcher_next_block(dispatcher, raw)));
	dispatcher->event_request_id = tracker->matched_id;
	dispatcher->event_depth = event.device->depth;
}

static void track(struct dispatcher *dispatcher, void *arg, const struct event *raw)
{
	struct block_tracker *tracker = arg;

	tracker->now_ns = dispatcher->now_ns;
	if (!event_is_block(raw))
		return;
	tracker->matched_id = 0;
	if (pool_in_use(&tracker->ios) >= MIN_IN_FLIGHT_TO_PREFETCH)
		track_run(tracker, raw, true);
	else
		track_run(tracker, raw, false);
}

/* Views see the running counts only as of a snapshot, or of the end. */
static void share_counts(struct block_tracker *tracker)
{
	dispatcher_sync(tracker->dispatcher);
	tracker->dispatcher->totals.events = tracker->events;
	tracker->dispatcher->totals.sequence_gaps = tracker->sequence_gaps;
	for (size_t i = 0; i < tracker->device_count; i++)
		tracker->devices[i]->shared->tally = tracker->devices[i]->tally;
}

static void note_loss(void *tracker, const struct event *mark, int64_t time_ns)
{
	sequence_note_loss_mark(tracker, mark, time_ns);
}

static void take_snapshot(void *arg, struct snapshot *snapshot)
{
	struct block_tracker *tracker = arg;
	struct request *copy;

	if (add_new_devices(tracker) ||
	    array_reserve(tracker->snapshot_devices, tracker->snapshot_device_capacity,
			  tracker->device_count) ||
	    array_reserve(tracker->snapshot_requests, tracker->snapshot_request_capacity,
			  pool_in_use(&tracker->ios) + 1)) {
		dispatcher_check(tracker->dispatcher, -ENOMEM);
		return;
	}
	tracker->now_ns = snapshot->time_ns;
	share_counts(tracker);
	copy = tracker->snapshot_requests;
	for (size_t i = 0; i < tracker->device_count; i++) {
		const struct block_device *device = tracker->devices[i];
		const struct request *first = copy;
		uint32_t untraced = untraced_find_kinds(device);

		list_for_each(link, &device->by_age) {
			*copy = io_by_age(link)->request;
			copy->parts = NULL;
			copy->seems_lost =
				loss_is_suspected(tracker, io_by_age(link)) ||
				(untraced && untraced_includes(untraced, io_by_age(link)));
			copy++;
		}
		tracker->snapshot_devices[i] =
			(struct device_snapshot){ device->shared, first, copy - first,
						  device->depth };
	}
	snapshot->devices = tracker->snapshot_devices;
	snapshot->device_count = tracker->device_count;
}

static void wait_until(void *arg, uint64_t clock_ns)
{
	struct block_tracker *tracker = arg;

	for (size_t i = 0; i < tracker->device_count; i++) {
		struct block_device *device = tracker->devices[i];

		if (list_is_empty(&device->by_age))
			continue;
		dispatcher_advance(tracker->dispatcher, clock_ns);
		/* Every kind of event was being recorded, so a C would have been seen. */
		if (device_saw(device->shared, EVENT_ISSUE))
			device_mark_seen(tracker, device, EVENT_COMPLETE);
	}
}

/* The device may have been busy in whatever input was skipped, missing or lost. */
static void warn_of_no_events(struct warnings *warnings)
{
	static const char *const gaps[] = { "damaged", "truncated", "missing-cpu", "passed-over",
					    "event-loss" };

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		if (!warnings_have(warnings, gaps[i]))
			continue;
		warnings_add(warnings, "no-events",
			     "no I/O could be read, but some input is missing or was passed over; "
			     "see the warning %s",
			     gaps[i]);
		return;
	}
	warnings_add(warnings, "no-events",
		     "the trace holds no I/O: the device was idle, the page cache served "
		     "the reads or still holds the writes, another device was traced, or a "
		     "mask (-a) left everything out");
}

static void finish(void *arg)
{
	struct block_tracker *tracker = arg;

	tracker->now_ns = tracker->dispatcher->now_ns;
	for (size_t i = 0; i < tracker->device_count; i++) {
		struct block_device *device = tracker->devices[i];

		untraced_conclude(tracker, device);
		while (!list_is_empty(&device->by_age)) {
			struct inflight_io *io = io_by_age(device->by_age.next);
			bool lost = loss_is_suspected(tracker, io);

			device->reissued += lost && io->may_be_reissue;
			io_end(tracker, io, lost ? OUTCOME_LOST : OUTCOME_UNFINISHED);
		}
	}
	dispatcher_sync(tracker->dispatcher);
	orphans_conclude(tracker);
	share_counts(tracker);
	if (!tracker->events)
		warn_of_no_events(tracker->dispatcher->options.warnings);
}

static void tracker_free(void *arg)
{
	struct block_tracker *tracker = arg;

	for (size_t i = 0; i < tracker->device_count; i++)
		device_free(tracker->devices[i]);
	pool_free(&tracker->ios);
	pool_free(&tracker->bios);
	pool_free(&tracker->parts);
	free(tracker->devices);
	free(tracker->foreign_sequences);
	free(tracker->snapshot_devices);
	free(tracker->snapshot_requests);
	free(tracker);
}

static void *tracker_create(struct dispatcher *dispatcher)
{
	struct block_tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return NULL;
	tracker->dispatcher = dispatcher;
	tracker->max_in_flight = dispatcher->options.max_in_flight;
	tracker->ios.object_bytes = sizeof(struct inflight_io);
	tracker->bios.object_bytes = sizeof(struct tracked_bio);
	tracker->parts.object_bytes = sizeof(struct part);
	io_prepare_blanks(tracker);
	if (upkeep(tracker))
		return tracker;
	tracker_free(tracker);
	return NULL;
}

const struct tracker_ops block_tracker = {
	.create = tracker_create,
	.track = track,
	.note_loss = note_loss,
	.snapshot = take_snapshot,
	.wait_until = wait_until,
	.finish = finish,
	.free = tracker_free,
};
