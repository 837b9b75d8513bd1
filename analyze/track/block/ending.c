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

struct ended_part {
	struct part part;
	struct bio bio;
};

/* Returns the copies of the request's parts, or NULL if no view gets them. */
static const struct ended_part *publish_ended(struct block_tracker *tracker,
					      const struct inflight_io *io)
{
	const struct request *request = &io->request;
	struct ended_part *next;
	struct request *copy;
	struct part **link;

	if (unlikely(request->op == OP_FLUSH) &&
	    publisher_wants(&tracker->dispatcher->publisher, RECORD_FLUSH_AWAITED))
		publish_flush_waiters(tracker, io);
	copy = publish(tracker, RECORD_REQUEST_ENDED,
		       sizeof(*copy) + request->bios * sizeof(*next));
	if (!copy)
		return NULL;
	*copy = *request;
	link = &copy->parts;
	next = (struct ended_part *)(copy + 1);
	for (const struct part *part = request->parts; part; part = part->next, next++) {
		next->part = *part;
		next->bio = *part->bio;
		next->part.bio = &next->bio;
		*link = &next->part;
		link = &next->part.next;
	}
	return (const struct ended_part *)(copy + 1);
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
static void settle_bios(const struct request *request, uint64_t done_below)
{
	for (const struct part *part = request->parts; part; part = part->next) {
		struct bio *bio = part->bio;

		if (unlikely(bio->ended_ns != TIME_ABSENT) &&
		    part->sector + part->sectors <= done_below)
			continue;
		bio->ended_ns = request->ended_ns;
		bio->outcome = MAX(bio->outcome, request->outcome);
		if (unlikely(request->error) && !bio->error)
			bio->error = request->error;
	}
}

/*
 * A bio's record can point to its copy in the request's record, until end_bio() publishes records
 * of its own, which may begin another batch.
 */
static void end_parts(struct block_tracker *tracker, const struct request *request,
		      const struct ended_part *copy)
{
	for (struct part *part = request->parts, *next; part; part = next) {
		struct tracked_bio *bio = tracked_bio(part->bio);

		next = part->next;
		if (unlikely(part != &bio->first_part))
			pool_give(&tracker->parts, part);
		if (--bio->open_parts) {
			/* Another piece of it is still in flight. */
		} else if (likely(copy && !bio->open_below && !bio->upper &&
				  publisher_add_within(&tracker->dispatcher->publisher,
						       RECORD_BIO_ENDED, tracker->now_ns,
						       &copy->bio))) {
			bio_release(tracker, bio);
		} else {
			copy = NULL;
			end_bio(tracker, bio);
		}
		copy = copy ? copy + 1 : NULL;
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
	settle_bios(request, io->start.sector == request->sector ? 0 : io->start.sector);
	end_parts(tracker, request, publish_ended(tracker, io));
	io_free(tracker, io);
}
