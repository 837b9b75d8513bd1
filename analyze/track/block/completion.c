/* Tracks C: all or part of a request is done, or a flush sequence ends, or a bio does. */
#include "analyze/track/block/match.h"

#define MAX_REISSUES 16

static bool is_of_request(const struct block_event *event)
{
	if (event->raw->flags & EVENT_FS_UNKNOWN)
		return event->device->shared->has_requests;
	return event->raw->categories & (CATEGORY_FS | CATEGORY_PC);
}

static void count_progress(const struct block_event *event, struct request *request)
{
	event->tracker->matched_id = request->id;
	request->sectors_done += event->sectors;
	if (!request->error)
		request->error = event->raw->block.error;
}

/* A write that goes through the flush machinery completes twice, the second time with no length. */
static inline bool awaits_last_completion(const struct block_event *event,
					  const struct request *request)
{
	if (likely(!(request->categories & (CATEGORY_FLUSH | CATEGORY_FUA))) || !request->sectors)
		return false;
	if (!is_of_request(event) || !op_has_bios(request->op))
		return false;
	/* A failed preflush ends it without its data. */
	if (request->error && request->issued_ns == TIME_ABSENT &&
	    device_saw(request->device, EVENT_ISSUE))
		return false;
	event->device->has_fua |= !!(event->raw->categories & CATEGORY_FUA);
	return request->categories & CATEGORY_FLUSH || !event->device->has_fua;
}

static inline __attribute__((always_inline)) void
complete_data_inline(const struct block_event *event, struct inflight_io *io)
{
	struct block_tracker *tracker = event->tracker;
	struct request *request = &io->request;

	count_progress(event, request);
	if (likely(request->stage == STAGE_IN_DEVICE))
		io->service_so_far_ns += tracker->now_ns - request->last_issued_ns;
	request->data_done_ns = tracker->now_ns;
	if (awaits_last_completion(event, request)) {
		io_expect(io, request->sector, 0);
		io_advance(tracker, io, STAGE_FLUSHING);
		return;
	}
	if (unlikely(request->op == OP_FLUSH))
		event->device->last_flush_ns = tracker->now_ns;
	io_end(tracker, io, OUTCOME_COMPLETED);
}

static void complete_data(const struct block_event *event, struct inflight_io *io)
{
	complete_data_inline(event, io);
}

static void complete_front(const struct block_event *event, struct inflight_io *io)
{
	uint64_t end = event->sector + event->sectors;

	count_progress(event, &io->request);
	io->request.last_event_ns = event->tracker->now_ns;
	for (struct part *part = io->request.parts; part; part = part->next) {
		if (part->sector + part->sectors - event->sector - 1 < event->sectors) {
			part->bio->ended_ns = event->tracker->now_ns;
			if (!part->bio->error)
				part->bio->error = event->raw->block.error;
		}
	}
	io_expect(io, end, io->start.sectors - event->sectors);
}

static bool complete_on_bcache(const struct block_event *event)
{
	struct block_event above;
	struct inflight_io *io = bcache_match(event, &above);

	if (io)
		complete_data(&above, io);
	return io;
}

/* blkparse's text does not tell bcache's C from one of the backing disk's own requests. */
static bool complete_on_bcache_in_text(const struct block_event *event)
{
	return event->raw->flags & EVENT_FS_UNKNOWN && complete_on_bcache(event);
}

/* I/O of which only the C was seen still counts, as it does in the kernel. */
static void complete_unseen(const struct block_event *event)
{
	struct inflight_io *io = io_create(event, STAGE_SUBMITTED);

	if (op_has_bios(event->op)) /* an empty flush never has a D */
		orphan_count(event, event->sectors ? ORPHAN_OF_ISSUE : ORPHAN_OF_QUEUE);
	else if (event->op == OP_FLUSH && device_saw(event->device->shared, EVENT_ISSUE))
		orphan_count(event, ORPHAN_OF_ISSUE);
	if (op_has_bios(event->op))
		skew_note_early(event);
	io->request.categories &= ~CATEGORY_FUA;
	complete_data(event, io);
}

static void complete_flushed(const struct block_event *event, struct inflight_io *io)
{
	if (dm_repeats_completion(event, io))
		return;
	if (io->request.categories & CATEGORY_FUA && !event->device->has_fua)
		old_flush_end(event->tracker, event->device, io->request.data_done_ns);
	count_progress(event, &io->request);
	io_end(event->tracker, io, OUTCOME_COMPLETED);
}

/* An empty flush that began before the trace has only its C. dm repeats any C as an empty one. */
static bool is_unseen_empty_flush(const struct block_event *event)
{
	const struct device *device = event->device->shared;

	return !event->sector && event->raw->categories & CATEGORY_WRITE &&
	       !(device_is_dm(device) && device_saw(device, EVENT_QUEUE));
}

static void complete_empty(const struct block_event *event)
{
	struct inflight_io *io = match_exact(event, STAGE_FLUSHING);

	event->device->has_flush_completions |= event->op == OP_FLUSH;
	if (io) {
		complete_flushed(event, io);
	} else if ((io = match_exact(event, STAGE_IN_DEVICE)) || (io = match_empty_flush(event)) ||
		   (io = match_undispatched(event)) || (io = nvme_match_failover(event))) {
		note_preflush_done(event->tracker, io);
		complete_data(event, io);
	} else if (!complete_on_bcache_in_text(event) &&
		   (!op_has_bios(event->op) || is_unseen_empty_flush(event))) {
		complete_unseen(event);
	}
	/*
	 * Any other empty C is no I/O of its own. It is SCSI reporting no progress before an error,
	 * or the end of a flush sequence that began before the trace and was counted with its data.
	 */
}

/* A request has no D if it failed, if the trace has no D events, or if its D is lost or late. */
static struct inflight_io *match_unissued(const struct block_event *event)
{
	struct inflight_io *io;

	if (event->raw->block.error || !device_saw(event->device->shared, EVENT_ISSUE)) {
		/* The device's first D may be about to come, from a CPU whose clock is ahead. */
		if (event->device->history.completions < ARRAY_SIZE(event->device->early_events))
			skew_note_early(event);
		return match_undispatched(event);
	}
	/* This C is for an earlier request to these sectors, so leave the queued one open. */
	if (orphan_likely_predates_trace(event) && !skew_explains_completion(event))
		return NULL;
	io = match_undispatched(event);
	if (!io)
		return NULL;
	if (loss_is_overdue(event->tracker, io)) {
		loss_give_up(event->tracker, io);
		return NULL;
	}
	orphan_count_skipped_stage(event);
	skew_note_early(event);
	return io;
}

static void complete_inexact(const struct block_event *event)
{
	struct inflight_io *io = match_start(event, STAGE_IN_DEVICE);

	if (io && io->start.sectors > event->sectors)
		complete_front(event, io);
	else if (complete_on_bcache_in_text(event))
		return;
	else if ((io = match_unissued(event)) || (io = zone_match_append(event, STAGE_IN_DEVICE)))
		complete_data(event, io);
	else
		complete_unseen(event);
}

/*
 * A split bio's last piece is chained to the others and completes after them. dm traces only the
 * last piece's C.
 */
static void complete_earlier_pieces(const struct block_event *event, const struct inflight_io *last)
{
	const struct bio *bio = last->request.parts ? last->request.parts->bio : NULL;
	struct block_event piece = *event;

	if (!bio || !bio->splits || bio->sector + bio->sectors != event->sector + event->sectors)
		return;
	if (event->raw->flags & EVENT_FS_UNKNOWN && !device_saw(bio->device, EVENT_SPLIT))
		return;
	for (piece.sector = bio->sector; piece.sector < event->sector;
	     piece.sector += piece.sectors) {
		struct inflight_io *io = match_piece(event->tracker, bio, piece.sector);

		if (!io || io == last || !io->start.sectors)
			return;
		piece.sectors = io->start.sectors;
		complete_data(&piece, io);
	}
}

static void complete_bio(const struct block_event *event)
{
	struct inflight_io *io = match_exact(event, STAGE_SUBMITTED);

	/*
	 * On a device with requests, a bio has a C of its own only if it failed early, or if NVMe
	 * multipath repeats the C of the path beneath, or if it is bcache's.
	 */
	if (event->device->shared->has_requests) {
		if (io && event->raw->block.error)
			complete_data(event, io);
		else if (!event->device->is_nvme_path)
			complete_on_bcache(event);
		return;
	}
	if (io || (io = match_undispatched(event))) {
		complete_earlier_pieces(event, io);
		complete_data(event, io);
	} else if (complete_on_bcache(event)) {
		return;
	} else {
		complete_unseen(event);
	}
	event->device->bio_ops_completed |= 1u << (event->sectors ? event->op : OP_FLUSH);
}

/* Without Q and R, two Ds for one range may be one request. Only a missing second C shows it. */
static void complete_maybe_reissued(const struct block_event *event, struct inflight_io *io)
{
	const struct list *peer = io->start.same_range.next;

	for (int i = 0; i < MAX_REISSUES && peer != &io->start.same_range; i++, peer = peer->next)
		io_in_range(peer)->may_be_reissue = true;
	complete_data(event, io);
	loss_sweep_reissue(event->tracker, event->device);
}

static void complete_issued(const struct block_event *event)
{
	const struct device *device = event->device->shared;
	struct inflight_io *io = match_exact(event, STAGE_IN_DEVICE);

	if (unlikely(!io))
		complete_inexact(event);
	else if (likely(device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_REQUEUE)))
		complete_data(event, io);
	else
		complete_maybe_reissued(event, io);
}

static __attribute__((noinline)) void complete_any(const struct block_event *event)
{
	/* Version 8 repeats the C of a zone append for each bio, without this category. */
	if (unlikely(!(event->raw->categories & CATEGORY_COMPLETE)))
		return;
	if (unlikely(!is_of_request(event)) && op_has_bios(event->op))
		complete_bio(event);
	else if (unlikely(!event->sectors))
		complete_empty(event);
	else
		complete_issued(event);
}

void track_complete(const struct block_event *event)
{
	const uint32_t of_request = CATEGORY_COMPLETE | CATEGORY_FS;
	const struct event *raw = event->raw;
	struct inflight_io *io = match_plain(event, STAGE_IN_DEVICE);

	if (likely(io && (raw->categories & of_request) == of_request &&
		   !(raw->flags & EVENT_FS_UNKNOWN) && event->sectors &&
		   device_saw(event->device->shared, EVENT_QUEUE)))
		complete_data_inline(event, io);
	else
		complete_any(event);
}
