/* The end of a request, and of the bios that end with it. */
#include "analyze/track/block/entry.h"
#include "analyze/track/block/loss.h"
#include "analyze/track/block/remap.h"

void bio_release(struct tracker *tracker, struct tracked_bio *bio)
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

static void set_spans(struct entry *entry)
{
	struct request *request = &entry->request;

	if (request->issued_ns != TIME_ABSENT)
		request->service_ns = entry->service_so_far_ns;
	if (!op_has_bios(request->op))
		return;
	request->flush_ns = flush_time(request);
	if (request->queued_ns == TIME_ABSENT || entry->has_unseen_part || entry->is_stray)
		return;
	request->total_ns = request->ended_ns - request->queued_ns;
	/* With no D, the rest is queue time only if the request is known never to have had one. */
	if (request->service_ns != TIME_ABSENT || is_empty_flush(request) ||
	    (request->error && request->stage == STAGE_WAITING &&
	     device_saw(request->device, EVENT_ISSUE)))
		request->queue_ns =
			request->total_ns - MAX(request->service_ns, 0) - MAX(request->flush_ns, 0);
}

static void end_bio(struct tracker *tracker, struct tracked_bio *bio)
{
	if (unlikely(bio->open_below))
		remap_stop_clock_below(tracker, bio);
	tracker_tell(tracker, bio_ended, &bio->bio);
	publish_bio(tracker, RECORD_BIO_ENDED, &bio->bio);
	if (unlikely(bio->upper))
		remap_leave_upper(tracker, bio);
	bio_release(tracker, bio);
}

/* `done_below` is where the part of the request that a partial completion left begins. */
static void end_parts(struct tracker *tracker, const struct request *request, uint64_t done_below)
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

void entry_end(struct tracker *tracker, struct entry *entry, enum outcome outcome)
{
	struct tracked_device *device = entry_device(entry);
	struct request *request = &entry->request;

	request->outcome = outcome;
	request->ended_ns = tracker->now_ns;
	if (likely(outcome == OUTCOME_COMPLETED)) {
		request->last_event_ns = tracker->now_ns;
		set_spans(entry);
		loss_learn_latency(device, request);
	} else if (outcome == OUTCOME_LOST) {
		device->device.tally.lost++;
	} else {
		device->device.tally.unfinished++;
	}
	tracker_tell(tracker, request_ended, request);
	publish_ended(tracker, request);
	end_parts(tracker, request,
		  entry->start.sector == request->sector ? 0 : entry->start.sector);
	entry_free(tracker, entry);
}
