/* Ends a request and the bios that end with it, and publishes their records. */
#include "analyze/track/block/match.h"

static bool awaits_flush(const struct request *request)
{
	return op_has_bios(request->op) && request->categories & (CATEGORY_FLUSH | CATEGORY_FUA) &&
	       (request->stage == STAGE_FLUSHING || request->issued_ns == TIME_ABSENT);
}

static void publish_flush_waiters(struct block_tracker *tracker, const struct inflight_io *flush)
{
	list_for_each(link, &flush->device->flush_users) {
		const struct inflight_io *waiter =
			container_of(link, struct inflight_io, flush_link);

		if (awaits_flush(&waiter->request) && !loss_is_suspected(tracker, waiter))
			publish_link(tracker, RECORD_FLUSH_AWAITED, waiter->request.id,
				     flush->request.id);
	}
}

static void publish_ended(struct block_tracker *tracker, const struct inflight_io *io)
{
	const struct request *request = &io->request;
	struct {
		struct request request;
		struct {
			struct part part;
			struct bio bio;
		} parts[];
	} * copy;
	struct part **link;
	size_t count = 0;

	if (unlikely(request->op == OP_FLUSH) &&
	    publisher_wants(&tracker->dispatcher->publisher, RECORD_FLUSH_AWAITED))
		publish_flush_waiters(tracker, io);
	copy = publish(tracker, RECORD_REQUEST_ENDED,
		       sizeof(*copy) + request->bios * sizeof(*copy->parts));
	if (!copy)
		return;
	copy->request = *request;
	link = &copy->request.parts;
	for (const struct part *part = request->parts; part; part = part->next, count++) {
		copy->parts[count].part = *part;
		copy->parts[count].bio = *part->bio;
		copy->parts[count].part.bio = &copy->parts[count].bio;
		*link = &copy->parts[count].part;
		link = &(*link)->next;
	}
}

void bio_release(struct block_tracker *tracker, struct tracked_bio *bio)
{
	if (bio && !--bio->references)
		pool_give(&tracker->bios, bio);
}

static int64_t flush_time(const struct request *request)
{
	int64_t before_ns, after_ns = TIME_ABSENT;

	if (likely(!(request->categories & (CATEGORY_FLUSH | CATEGORY_FUA))))
		return TIME_ABSENT;
	before_ns = time_between(request->allocated_ns, request->preflushed_ns);
	if (request->stage == STAGE_FLUSHING)
		after_ns = request->ended_ns - request->data_done_ns;
	if (before_ns == TIME_ABSENT || after_ns == TIME_ABSENT)
		return MAX(before_ns, after_ns);
	return before_ns + after_ns;
}

static bool is_empty_flush(const struct request *request)
{
	return !request->sectors && request->preflushed_ns != TIME_ABSENT;
}

static void set_spans(struct inflight_io *io)
{
	struct request *request = &io->request;

	if (request->issued_ns != TIME_ABSENT)
		request->service_ns = io->service_so_far_ns;
	if (!op_has_bios(request->op))
		return;
	request->flush_ns = flush_time(request);
	if (request->queued_ns == TIME_ABSENT || io->has_unseen_part || io->is_unplaced)
		return;
	request->total_ns = request->ended_ns - request->queued_ns;
	/* The rest is queue time only if the request had a D, or is known never to have had one. */
	if (request->service_ns != TIME_ABSENT || is_empty_flush(request) ||
	    (request->error && request->stage == STAGE_WAITING &&
	     device_saw(request->device, EVENT_ISSUE)))
		request->queue_ns =
			request->total_ns - MAX(request->service_ns, 0) - MAX(request->flush_ns, 0);
}

static void end_bio(struct block_tracker *tracker, struct tracked_bio *bio)
{
	if (unlikely(bio->open_below))
		remap_stop_clock_below(tracker, bio);
	publish_bio(tracker, RECORD_BIO_ENDED, &bio->bio);
	if (unlikely(bio->upper))
		remap_leave_upper(tracker, bio);
	bio_release(tracker, bio);
}

/* If a partial completion left some of the request undone, that part begins at `done_below`. */
static void end_parts(struct block_tracker *tracker, const struct request *request,
		      uint64_t done_below)
{
	for (struct part *part = request->parts, *next; part; part = next) {
		struct tracked_bio *bio = tracked_bio(part->bio);
		bool done_earlier = part->sector + part->sectors <= done_below &&
				    bio->bio.ended_ns != TIME_ABSENT;

		next = part->next;
		if (likely(!done_earlier)) {
			bio->bio.ended_ns = request->ended_ns;
			bio->bio.outcome = MAX(bio->bio.outcome, request->outcome);
			if (!bio->bio.error)
				bio->bio.error = request->error;
		}
		if (part != &bio->first_part)
			pool_give(&tracker->parts, part);
		if (!--bio->open_parts)
			end_bio(tracker, bio);
	}
}

void io_end(struct block_tracker *tracker, struct inflight_io *io, enum outcome outcome)
{
	struct block_device *device = io->device;
	struct request *request = &io->request;

	request->outcome = outcome;
	request->ended_ns = tracker->now_ns;
	if (likely(outcome == OUTCOME_COMPLETED)) {
		request->last_event_ns = tracker->now_ns;
		set_spans(io);
		loss_learn_latency(device, request);
	} else if (outcome == OUTCOME_LOST) {
		device->tally.lost++;
	} else {
		device->tally.unfinished++;
	}
	if (unlikely(tracker->dispatcher->observer))
		tracker->dispatcher->observer->request_ended(tracker->dispatcher->observer_arg,
							     request);
	publish_ended(tracker, io);
	end_parts(tracker, request, io->start.sector == request->sector ? 0 : io->start.sector);
	io_free(tracker, io);
}
