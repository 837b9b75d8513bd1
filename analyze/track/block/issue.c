/* Tracks I, D and R: a request goes into the queue, to the driver and back. */
#include "analyze/track/block/match.h"

#define MAX_INSERTED_AT_ONCE 64 /* a full plug */

void note_preflush_done(struct block_tracker *tracker, struct inflight_io *io)
{
	struct request *request = &io->request;
	int64_t flush_ns;

	if (!(request->categories & CATEGORY_FLUSH) || !op_has_bios(request->op) ||
	    request->preflushed_ns != TIME_ABSENT || request->allocated_ns == TIME_ABSENT ||
	    request->issued_ns != TIME_ABSENT)
		return;
	old_flush_end(tracker, io->device, request->allocated_ns);
	flush_ns = io->device->last_flush_ns;
	/* On an old kernel, a partition's trace shows the wait for a flush but not the flush. */
	request->preflushed_ns =
		request->sectors && flush_ns >= request->allocated_ns ? flush_ns : tracker->now_ns;
}

/* Returns whether an I or D names a bio that had no G, on a device whose trace has them. */
static bool lacks_get_request(const struct block_event *event, const struct inflight_io *io)
{
	return device_saw(event->device->shared, EVENT_GET_REQUEST) &&
	       io->request.last_event_ns != event->tracker->now_ns;
}

static struct inflight_io *find_not_waiting(const struct block_event *event)
{
	struct inflight_io *io = match_not_waiting(event);

	if (!io || io->request.stage != STAGE_SUBMITTED)
		return io;
	skew_note_early(event);
	if (!lacks_get_request(event, io))
		return io;
	if (loss_is_overdue(event->tracker, io)) {
		loss_give_up(event->tracker, io);
		return NULL;
	}
	orphan_count_skipped_stage(event);
	return io;
}

static inline struct inflight_io *find_waiting(const struct block_event *event)
{
	return match_exact(event, STAGE_WAITING) ?: find_not_waiting(event);
}

/* Starts to track a request of which nothing was seen before. */
static struct inflight_io *create_unseen(const struct block_event *event)
{
	if (op_has_bios(event->op)) {
		orphan_count(event, ORPHAN_OF_QUEUE);
		skew_note_early(event);
	} else if (event->op == OP_FLUSH && event->raw->kind == EVENT_ISSUE) {
		old_flush_end(event->tracker, event->device, INT64_MAX);
	}
	return io_create(event, STAGE_SUBMITTED);
}

/* A second I for a range belongs to another request. Returns that, or NULL if it is unseen. */
static struct inflight_io *find_not_inserted(const struct block_event *event,
					     struct inflight_io *inserted)
{
	const struct list *oldest = &inserted->start.same_range, *link = oldest->previous;
	struct inflight_io *peer = NULL;

	for (int i = 0; i < MAX_INSERTED_AT_ONCE && !io_in_range(link)->is_inserted;
	     i++, link = link->previous)
		peer = io_in_range(link);
	if (peer || !op_has_bios(event->op))
		return peer;
	/* Old kernels insert a request again after its preflush. */
	if (inserted->request.categories & CATEGORY_FLUSH ||
	    !loss_is_overdue(event->tracker, inserted))
		return inserted;
	loss_give_up(event->tracker, inserted);
	return find_waiting(event);
}

void track_insert(const struct block_event *event)
{
	struct inflight_io *io = find_waiting(event);

	if (unlikely(io && io->is_inserted))
		io = find_not_inserted(event, io);
	if (unlikely(!io)) {
		if (skew_came_late(event))
			return;
		io = create_unseen(event);
	}
	/* Old kernels trace an I with the preflush still to come. */
	if (unlikely(io->request.categories & ~event->raw->categories & CATEGORY_FLUSH))
		note_preflush_done(event->tracker, io);
	if (io->request.inserted_ns == TIME_ABSENT && io->request.issued_ns == TIME_ABSENT)
		io->request.inserted_ns = event->tracker->now_ns;
	io->request.last_event_ns = event->tracker->now_ns;
	event->tracker->matched_id = io->request.id;
	if (io->request.stage != STAGE_WAITING)
		io_advance(event->tracker, io, STAGE_WAITING);
	io->is_inserted = true;
}

static void stop_service(const struct block_tracker *tracker, struct inflight_io *io)
{
	io->service_so_far_ns += tracker->now_ns - io->request.last_issued_ns;
}

/* A request is issued again without an R after a partial completion, or if R was masked out. */
static struct inflight_io *find_reissued(const struct block_event *event)
{
	const struct device *device = event->device->shared;
	struct inflight_io *io =
		op_has_bios(event->op) ? match_exact(event, STAGE_IN_DEVICE) : NULL;

	if (!io)
		return NULL;
	if (!io->request.sectors_done &&
	    (!device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_REQUEUE) ||
	     orphan_may_predate_trace(event) || loss_is_overdue(event->tracker, io)))
		return NULL;
	stop_service(event->tracker, io);
	return io;
}

static inline __attribute__((always_inline)) void issue(const struct block_event *event,
							struct inflight_io *io, bool is_plain)
{
	struct block_tracker *tracker = event->tracker;
	struct request *request = &io->request;

	if (unlikely(io->is_unplaced) && !io->has_unseen_part)
		io_unmark_unplaced(io);
	if (unlikely((request->categories | event->raw->categories) &
		     (CATEGORY_FLUSH | CATEGORY_FUA))) {
		event->device->has_fua |= !!(event->raw->categories & CATEGORY_FUA);
		note_preflush_done(tracker, io);
	}
	if (request->issued_ns == TIME_ABSENT)
		request->issued_ns = tracker->now_ns;
	request->last_issued_ns = tracker->now_ns;
	io->may_be_reordered = false;
	io_advance_as(tracker, io, STAGE_IN_DEVICE, is_plain);
	request->in_device_on_issue = event->device->depth.in_device;
	publish_request(tracker, RECORD_REQUEST_ISSUED, request);
}

static __attribute__((noinline)) void issue_any(const struct block_event *event)
{
	struct block_tracker *tracker = event->tracker;
	struct inflight_io *io = find_waiting(event);

	if (unlikely(!io) && !(io = find_reissued(event))) {
		if (skew_came_late(event))
			return;
		io = create_unseen(event);
		if (event->raw->flags & EVENT_BY_SUBMITTER)
			io->request.process =
				registry_process(tracker->dispatcher, event->raw->pid);
	}
	issue(event, io, false);
}

void track_issue(const struct block_event *event)
{
	struct inflight_io *io = match_plain(event, STAGE_WAITING);

	if (likely(io))
		issue(event, io, true);
	else
		issue_any(event);
}

/* An R needs no D before it, so it may belong to a fresh request that is still waiting. */
static bool fresh_request_waits(const struct block_event *event)
{
	const struct inflight_io *peer = match_exact(event, STAGE_WAITING);

	if (!peer)
		peer = match_start(event, STAGE_WAITING);
	return peer && !loss_is_overdue(event->tracker, peer);
}

void track_requeue(const struct block_event *event)
{
	struct inflight_io *io = match_exact(event, STAGE_IN_DEVICE);

	if (io && loss_is_overdue(event->tracker, io) && fresh_request_waits(event)) {
		loss_give_up(event->tracker, io);
		io = NULL;
	}
	if (io) {
		stop_service(event->tracker, io);
	} else if (!(io = match_undispatched(event))) {
		io = create_unseen(event);
	}
	note_preflush_done(event->tracker, io);
	io->may_be_reordered |= skew_may_be_reordered(event);
	io->request.requeues++;
	io->request.last_event_ns = event->tracker->now_ns;
	publish_request(event->tracker, RECORD_REQUEST_REQUEUED, &io->request);
	io_advance(event->tracker, io, STAGE_WAITING);
}
