/* I, D and R: a request goes into the queue, to the driver and back. */
#include "analyze/track/block/match.h"
#include "analyze/track/block/orphans.h"
#include "analyze/track/block/skew.h"
#include "analyze/track/block/steps.h"

#define MAX_INSERTED_AT_ONCE 64 /* a full plug */

void note_preflush_done(struct tracker *tracker, struct entry *entry)
{
	struct request *request = &entry->request;
	int64_t flush_ns = entry_device(entry)->last_flush_ns;

	if (!(request->categories & CATEGORY_FLUSH) || !op_has_bios(request->op) ||
	    request->preflushed_ns != TIME_ABSENT || request->allocated_ns == TIME_ABSENT ||
	    request->issued_ns != TIME_ABSENT)
		return;
	/* A trace of one partition on an old kernel holds no device flush, only the wait for it. */
	request->preflushed_ns =
		request->sectors && flush_ns >= request->allocated_ns ? flush_ns : tracker->now_ns;
}

/* A bio is named by an I or D although the device's other requests had a G. */
static bool lacks_its_get(const struct step *step, const struct entry *entry)
{
	return device_saw(&step->device->device, EVENT_GET_REQUEST) &&
	       entry->request.last_event_ns != step->tracker->now_ns;
}

static struct entry *find_waiting(const struct step *step)
{
	struct entry *entry = match_undispatched(step);

	if (likely(!entry || entry->request.stage != STAGE_SUBMITTED))
		return entry;
	skew_note_hasty(step);
	if (!lacks_its_get(step, entry))
		return entry;
	if (loss_is_overdue(step->tracker, entry)) {
		loss_give_up(step->tracker, entry);
		return NULL;
	}
	orphan_count_skipped_stage(step);
	return entry;
}

/* An entry for a request of which nothing was seen before. */
static struct entry *first_seen(const struct step *step)
{
	if (op_has_bios(step->op)) {
		orphan_count(step, ORPHAN_OF_QUEUE);
		skew_note_hasty(step);
	}
	return entry_create(step, STAGE_SUBMITTED);
}

/* A second I is another request's. Returns that one, or NULL if nothing of it has been seen. */
static struct entry *find_not_inserted(const struct step *step, struct entry *inserted)
{
	const struct list *oldest = &inserted->start.twins, *link = oldest->previous;
	struct entry *twin = NULL;

	for (int i = 0; i < MAX_INSERTED_AT_ONCE && !entry_at_start(range_twin(link))->is_inserted;
	     i++, link = link->previous)
		twin = entry_at_start(range_twin(link));
	if (twin || !op_has_bios(step->op))
		return twin;
	/* Old kernels insert a request again after its preflush. */
	if (inserted->request.categories & CATEGORY_FLUSH ||
	    !loss_is_overdue(step->tracker, inserted))
		return inserted;
	loss_give_up(step->tracker, inserted);
	return find_waiting(step);
}

void step_insert(const struct step *step)
{
	struct entry *entry = find_waiting(step);

	if (unlikely(entry && entry->is_inserted))
		entry = find_not_inserted(step, entry);
	if (unlikely(!entry)) {
		if (skew_came_late(step))
			return;
		entry = first_seen(step);
	}
	/* Old kernels trace an I with the preflush still to come. */
	if (unlikely(entry->request.categories & ~step->event->categories & CATEGORY_FLUSH))
		note_preflush_done(step->tracker, entry);
	if (entry->request.inserted_ns == TIME_ABSENT && entry->request.issued_ns == TIME_ABSENT)
		entry->request.inserted_ns = step->tracker->now_ns;
	entry->request.last_event_ns = step->tracker->now_ns;
	step->tracker->subject_id = entry->request.id;
	if (entry->request.stage != STAGE_WAITING)
		entry_advance(step->tracker, entry, STAGE_WAITING);
	entry->is_inserted = true;
}

static void stop_service(const struct tracker *tracker, struct entry *entry)
{
	entry->service_so_far_ns += tracker->now_ns - entry->request.last_issued_ns;
}

/*
 * A request that is issued again with no R: the rest of a partial completion, or R is masked out.
 */
static struct entry *find_reissued(const struct step *step)
{
	const struct device *device = &step->device->device;
	struct entry *entry = op_has_bios(step->op) ? match_exact(step, STAGE_IN_DEVICE) : NULL;

	if (!entry)
		return NULL;
	if (!entry->request.sectors_done &&
	    (!device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_REQUEUE) ||
	     orphan_may_predate_trace(step) || loss_is_overdue(step->tracker, entry)))
		return NULL;
	stop_service(step->tracker, entry);
	return entry;
}

void step_issue(const struct step *step)
{
	struct tracker *tracker = step->tracker;
	struct entry *entry = find_waiting(step);
	struct request *request;

	if (unlikely(!entry) && !(entry = find_reissued(step))) {
		if (skew_came_late(step))
			return;
		entry = first_seen(step);
	}
	request = &entry->request;
	if (unlikely(entry->is_stray) && !entry->has_unseen_part)
		entry_unmark_stray(entry);
	if (unlikely((request->categories | step->event->categories) &
		     (CATEGORY_FLUSH | CATEGORY_FUA))) {
		step->device->has_fua |= !!(step->event->categories & CATEGORY_FUA);
		note_preflush_done(tracker, entry);
	}
	if (request->issued_ns == TIME_ABSENT)
		request->issued_ns = tracker->now_ns;
	request->last_issued_ns = tracker->now_ns;
	entry->may_have_passed = false;
	entry_advance(tracker, entry, STAGE_IN_DEVICE);
	request->in_device_on_issue = step->device->device.in_device;
	tracker_tell(tracker, request_issued, request);
	publish_request(tracker, RECORD_REQUEST_ISSUED, request);
}

/* An R needs no D before it, so a fresh request that is only waiting can take it too. */
static bool fresh_twin_waits(const struct step *step)
{
	const struct entry *twin = match_exact(step, STAGE_WAITING);

	if (!twin)
		twin = match_start(step, STAGE_WAITING);
	return twin && !loss_is_overdue(step->tracker, twin);
}

void step_requeue(const struct step *step)
{
	struct entry *entry = match_exact(step, STAGE_IN_DEVICE);

	if (entry && loss_is_overdue(step->tracker, entry) && fresh_twin_waits(step)) {
		loss_give_up(step->tracker, entry);
		entry = NULL;
	}
	if (entry) {
		stop_service(step->tracker, entry);
	} else if (!(entry = match_undispatched(step))) {
		entry = first_seen(step);
	}
	note_preflush_done(step->tracker, entry);
	entry->may_have_passed |= skew_may_have_passed(step);
	entry->request.requeues++;
	entry->request.last_event_ns = step->tracker->now_ns;
	tracker_tell(step->tracker, request_requeued, &entry->request);
	publish_request(step->tracker, RECORD_REQUEST_REQUEUED, &entry->request);
	entry_advance(step->tracker, entry, STAGE_WAITING);
}
