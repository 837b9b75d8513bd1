#include "analyze/track/block/loss.h"

/* How many times the recent peak latency is far beyond it, with no other sign of loss. */
#define FAR_FACTOR 10
#define MIN_OVERDUE_NS (20 * NS_PER_MS)
/*
 * Until younger requests overtake it, a pause of the whole device or
 * machine explains any age below this.
 */
#define MIN_OVERDUE_IN_PAUSE_NS NS_PER_S
#define MAX_TWINS_COMPARED 64

static bool lost_events_between(const struct tracker *tracker, const struct tracked_device *device,
				int64_t from_ns, int64_t to_ns)
{
	return loss_log_overlaps(&tracker->losses, from_ns, to_ns) ||
	       loss_log_overlaps(&device->losses, from_ns, to_ns) ||
	       (!loss_looks_filtered(tracker) && loss_log_overlaps(&device->gaps, from_ns, to_ns));
}

static int64_t overdue_after(const struct tracked_device *device)
{
	if (!device->history.ops_completed)
		return MIN_OVERDUE_IN_PAUSE_NS;
	return MAX(FAR_FACTOR * device->history.peak_ns, MIN_OVERDUE_NS);
}

bool loss_is_overdue(const struct tracker *tracker, const struct entry *entry)
{
	return entry_age(tracker, entry) > overdue_after(entry_device(entry));
}

/* Whether events went missing just when this entry's next one was due. */
static bool was_due_during_loss(const struct tracker *tracker, const struct entry *entry)
{
	const struct tracked_device *device = entry_device(entry);
	int64_t last_ns = entry->request.last_event_ns;

	return lost_events_between(tracker, device, last_ns, last_ns + overdue_after(device));
}

static int64_t twin_age(const struct tracker *tracker, const struct list *link)
{
	return entry_age(tracker, entry_at_start(range_twin(link)));
}

/*
 * A stall leaves an unbroken backlog of twins; a loss leaves old ones, a
 * long gap, and then fresh ones.
 */
static struct entry *fresh_twin_after_gap(const struct tracker *tracker, const struct entry *entry,
					  int64_t fresh_ns)
{
	const struct list *oldest = &entry->start.twins, *twin = oldest->previous;

	for (int i = 0; i < MAX_TWINS_COMPARED && twin != oldest; i++, twin = twin->previous) {
		if (twin_age(tracker, twin) > fresh_ns)
			return NULL;
		if (twin_age(tracker, twin->previous) - twin_age(tracker, twin) >
		    entry_age(tracker, entry) / 2)
			return entry_at_start(range_twin(twin));
	}
	return NULL;
}

struct entry *loss_pass_over(const struct tracker *tracker, struct entry *entry)
{
	const struct latency_history *history = &entry_device(entry)->history;
	struct entry *fresh = fresh_twin_after_gap(tracker, entry, history->peak_ns);
	bool overtaken = history->latest_start_ns > tracker->now_ns - entry_age(tracker, entry) / 2;

	if (!fresh)
		return entry;
	/* After a pause or a loss in which nothing completed, the twin must be due itself. */
	if (!overtaken && (!loss_is_overdue(tracker, entry) ||
			   (entry->request.stage == STAGE_IN_DEVICE &&
			    entry_age(tracker, fresh) < history->latest_service_ns / 2)))
		return entry;
	entry->was_passed_over = true;
	return fresh;
}

/* Merges and partial completions let a request of another length take the same event. */
static bool has_fresh_rival(const struct tracker *tracker, const struct entry *entry,
			    int64_t fresh_ns)
{
	const struct range_index *index = &entry_device(entry)->starts;
	uint32_t kinds = entry->start.kind;

	if (entry->request.stage == STAGE_WAITING)
		kinds |= kind_of(entry->request.op, STAGE_SUBMITTED);
	for (struct range_node *node = NULL;
	     (node = range_next_at(index, node, entry->start.sector, kinds));)
		if (twin_age(tracker, node->twins.previous) <= fresh_ns)
			return true;
	return false;
}

bool loss_is_stale(const struct tracker *tracker, const struct entry *entry)
{
	const struct tracked_device *device = entry_device(entry);
	const struct latency_history *history = &device->history;
	int64_t age_ns = entry_age(tracker, entry), overdue_ns = overdue_after(device);
	int64_t plausible_ns =
		history->ops_completed ? SUSPECT_FACTOR * history->peak_ns : overdue_ns;
	int64_t fresh_ns = MAX(plausible_ns, age_ns / FAR_FACTOR);

	if (age_ns <= plausible_ns)
		return false;
	if (was_due_during_loss(tracker, entry)) {
		/* The event's own request may have begun unseen, if events were missing of late. */
		if (age_ns > MIN_OVERDUE_NS &&
		    lost_events_between(tracker, device, tracker->now_ns - age_ns / 2,
					tracker->now_ns))
			return true;
		if (twin_age(tracker, entry->start.twins.previous) <= fresh_ns)
			return true;
		return age_ns > overdue_ns &&
		       (entry->may_have_passed || has_fresh_rival(tracker, entry, fresh_ns));
	}
	if (age_ns <= overdue_ns)
		return false;
	/* Passthrough commands all look alike, and some rightly take seconds. */
	if (entry->request.op == OP_PASSTHROUGH && !loss_is_evident(tracker, device))
		return false;
	if (history->latest_start_ns <= entry->request.last_event_ns &&
	    age_ns <= MIN_OVERDUE_IN_PAUSE_NS)
		return false;
	return entry->may_have_passed || fresh_twin_after_gap(tracker, entry, fresh_ns);
}

void loss_give_up(struct tracker *tracker, struct entry *entry)
{
	struct tracked_device *device = entry_device(entry);
	int64_t last_ns = entry->request.last_event_ns;

	device->gave_up_ns = tracker->now_ns;
	if (entry->may_be_reissue)
		device->reissued++;
	else
		loss_log_add(&device->losses, last_ns,
			     MIN(last_ns + device->history.peak_ns, tracker->now_ns));
	entry_end(tracker, entry, OUTCOME_LOST);
}

bool tracker_suspects_lost(const struct tracker *tracker, const struct request *request)
{
	const struct entry *entry = container_of(request, struct entry, request);

	return loss_is_overdue(tracker, entry) &&
	       (entry->may_be_reissue || entry->was_passed_over ||
		was_due_during_loss(tracker, entry));
}

void loss_sweep_reissue(struct tracker *tracker, struct tracked_device *device)
{
	while (!list_is_empty(&device->by_age)) {
		struct entry *oldest = entry_by_age(device->by_age.next);

		if (!oldest->may_be_reissue || !loss_is_overdue(tracker, oldest) ||
		    entry_age(tracker, oldest) <= MIN_OVERDUE_IN_PAUSE_NS)
			return;
		loss_give_up(tracker, oldest);
	}
}
