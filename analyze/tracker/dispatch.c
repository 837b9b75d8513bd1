/* I, D and R: a request goes into the queue, to the driver and back. */
#include "analyze/tracker/match.h"
#include "analyze/tracker/steps.h"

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
	return entry->request.stage == STAGE_SUBMITTED &&
	       device_saw(&step->device->device, EVENT_GET_REQUEST) &&
	       entry->request.last_event_ns != step->tracker->now_ns;
}

static struct entry *find_waiting(const struct step *step)
{
	struct entry *entry = match_undispatched(step);

	if (likely(!entry || !lacks_its_get(step, entry)))
		return entry;
	if (loss_is_overdue(step->tracker, entry)) {
		loss_give_up(step->tracker, entry);
		return NULL;
	}
	loss_count_skipped_stage(step);
	return entry;
}

/* An entry for a request of which nothing was seen before; NULL if the event only came late. */
static struct entry *first_seen(const struct step *step)
{
	if (op_has_bios(step->op)) {
		if (match_came_late(step))
			return NULL;
		loss_count_orphan(step, ORPHAN_OF_QUEUE);
	}
	return entry_create(step, STAGE_SUBMITTED);
}

void step_insert(const struct step *step)
{
	struct entry *entry = find_waiting(step);

	/* Device flushes and passthrough commands all look alike, so a second I is a second one. */
	if (entry && !op_has_bios(step->op) && !entry->request.requeues)
		entry = NULL;
	if (unlikely(!entry) && !(entry = first_seen(step)))
		return;
	/* Old kernels trace an I with the preflush still to come. */
	if (unlikely(entry->request.categories & ~step->event->categories & CATEGORY_FLUSH))
		note_preflush_done(step->tracker, entry);
	if (entry->request.inserted_ns == TIME_ABSENT && entry->request.issued_ns == TIME_ABSENT)
		entry->request.inserted_ns = step->tracker->now_ns;
	entry->request.last_event_ns = step->tracker->now_ns;
	step->tracker->subject_id = entry->request.id;
	if (entry->request.stage != STAGE_WAITING)
		entry_advance(step->tracker, entry, STAGE_WAITING);
}

static void stop_service(const struct tracker *tracker, struct entry *entry)
{
	entry->service_so_far_ns += tracker->now_ns - entry->request.last_issued_ns;
}

/* A request that is issued again with no R: the rest of a partial completion, or R is masked out.
 */
static struct entry *find_reissued(const struct step *step)
{
	const struct device *device = &step->device->device;
	struct entry *entry = op_has_bios(step->op) ? match_exact(step, STAGE_IN_DEVICE) : NULL;

	if (!entry)
		return NULL;
	if (!entry->request.sectors_done &&
	    (!device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_REQUEUE) ||
	     loss_may_predate_trace(step) || loss_is_overdue(step->tracker, entry)))
		return NULL;
	stop_service(step->tracker, entry);
	return entry;
}

void step_issue(const struct step *step)
{
	struct tracker *tracker = step->tracker;
	struct entry *entry = find_waiting(step);
	struct request *request;

	if (unlikely(!entry) && !(entry = find_reissued(step)) && !(entry = first_seen(step)))
		return;
	request = &entry->request;
	if (unlikely((request->categories | step->event->categories) &
		     (CATEGORY_FLUSH | CATEGORY_FUA))) {
		step->device->has_fua |= !!(step->event->categories & CATEGORY_FUA);
		note_preflush_done(tracker, entry);
	}
	if (request->issued_ns == TIME_ABSENT)
		request->issued_ns = tracker->now_ns;
	request->last_issued_ns = tracker->now_ns;
	entry_advance(tracker, entry, STAGE_IN_DEVICE);
	request->in_device_on_issue = step->device->device.in_device;
	tracker_tell(tracker, request_issued, request);
}

void step_requeue(const struct step *step)
{
	struct entry *entry = match_exact(step, STAGE_IN_DEVICE);

	if (entry) {
		stop_service(step->tracker, entry);
	} else if (!(entry = match_undispatched(step))) {
		if (op_has_bios(step->op))
			loss_count_orphan(step, ORPHAN_OF_QUEUE);
		entry = entry_create(step, STAGE_SUBMITTED);
	}
	note_preflush_done(step->tracker, entry);
	entry->request.requeues++;
	entry->request.last_event_ns = step->tracker->now_ns;
	tracker_tell(step->tracker, request_requeued, &entry->request);
	entry_advance(step->tracker, entry, STAGE_WAITING);
}
