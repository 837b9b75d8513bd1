/*
 * The loop over events: keeps the clock, reads what each event is about and hands it to its step.
 */
#include "analyze/track/block/entry.h"
#include "analyze/track/block/roster.h"
#include "analyze/track/block/sequence.h"
#include "analyze/track/block/steps.h"

/* Nine years: sums and small multiples of times then stay far from overflow. */
#define LATEST_NS (INT64_C(1) << 58)
#define MAX_HEARTBEAT_NS (2 * NS_PER_S)

static void (*const steps[BLOCK_EVENT_KINDS])(const struct step *) = {
	[EVENT_QUEUE] = step_queue,
	[EVENT_SPLIT] = step_split,
	[EVENT_GET_REQUEST] = step_get_request,
	[EVENT_BACK_MERGE] = step_back_merge,
	[EVENT_FRONT_MERGE] = step_front_merge,
	[EVENT_INSERT] = step_insert,
	[EVENT_ISSUE] = step_issue,
	[EVENT_REQUEUE] = step_requeue,
	[EVENT_COMPLETE] = step_complete,
	[EVENT_REMAP] = step_remap,
};

static bool is_device_flush(const struct step *step)
{
	const struct event *event = step->event;
	bool writes = event->categories & CATEGORY_WRITE;

	switch (event->kind) {
	case EVENT_INSERT:
		return !writes;
	case EVENT_ISSUE:
	case EVENT_REQUEUE:
		return true;
	case EVENT_COMPLETE:
		/*
		 * An empty flush's request has lost the flag by now; on dm or md its bio has not.
		 */
		return !writes || event->categories & CATEGORY_FS ||
		       step->device->device.has_requests;
	default:
		return false;
	}
}

/* Through tracepoints, an operation on zone 0 looks like a passthrough command, but it had a Q. */
static bool is_first_zone_operation(const struct step *step)
{
	uint32_t kinds = kind_of(OP_WRITE, step->event->kind == EVENT_COMPLETE ? STAGE_IN_DEVICE
									       : STAGE_WAITING);
	const struct entry *entry = entry_at_start(range_find(&step->device->starts, 0, 0, kinds));

	return entry && !step->event->block.bytes && !(entry->request.categories & CATEGORY_FLUSH);
}

/* Events with no data, and passthrough commands, whose sector and direction say little. */
static void read_unusual(struct step *step)
{
	uint32_t categories = step->event->categories;

	if (categories & CATEGORY_PC) {
		step->op = is_first_zone_operation(step) ? OP_WRITE : OP_PASSTHROUGH;
		step->sector = step->sectors = 0;
	} else if (step->event->kind == EVENT_SPLIT) {
		return;
	} else if (categories & CATEGORY_FLUSH) {
		step->op = is_device_flush(step) ? OP_FLUSH : OP_WRITE;
		step->sector = 0;
	} else if (step->event->kind == EVENT_COMPLETE && step->op == OP_READ && !step->sector) {
		step->op = OP_WRITE; /* some kernels send an empty flush as a read */
	} else if (step->sector == UINT64_MAX) {
		step->sector = 0;
	}
}

static inline void track(struct tracker *tracker, struct tracked_device *device,
			 const struct event *event, const struct event *next)
{
	const uint32_t request_actions =
		1 << EVENT_GET_REQUEST | 1 << EVENT_INSERT | 1 << EVENT_ISSUE;
	uint32_t categories = event->categories;
	struct step step = {
		tracker,     device, event, event->block.sector, event->block.bytes / SECTOR_BYTES,
		.next = next
	};

	tracker->totals.events++;
	if (unlikely(!device->device.tally.events[event->kind]))
		tracker_sync(tracker);
	device->device.tally.events[event->kind]++;
	sequence_check(tracker, device, event);
	if (!steps[event->kind])
		return;
	step.op = categories & CATEGORY_DISCARD ? OP_DISCARD
		  : categories & CATEGORY_WRITE ? OP_WRITE
						: OP_READ;
	if (unlikely(!step.sectors || categories & CATEGORY_PC))
		read_unusual(&step);
	if (unlikely(!device->device.has_requests) &&
	    (1u << event->kind & request_actions || !op_has_bios(step.op) ||
	     (categories & CATEGORY_FS && !(event->flags & EVENT_FS_UNKNOWN)))) {
		tracker_sync(tracker);
		device->device.has_requests = true;
	}
	steps[event->kind](&step);
}

static void place_wall_clock(struct tracker *tracker)
{
	uint64_t wall_zero_ns = tracker->totals.zero_ns + tracker->wall_less_trace_ns;

	if (tracker->has_clock_note && tracker->clock_started &&
	    wall_zero_ns < INT64_MAX - LATEST_NS)
		tracker->totals.wall_zero_ns = wall_zero_ns;
}

static void ring_alarms(struct tracker *tracker)
{
	tracker->next_alarm_ns = INT64_MAX;
	for (const struct tracker_listener *alarm = tracker->alarms;
	     alarm < tracker->alarms + tracker->alarm_count; alarm++) {
		if (*alarm->alarm_ns <= tracker->now_ns)
			tracker_check(tracker, alarm->alarm(alarm->arg, tracker->now_ns));
		tracker->next_alarm_ns = MIN(tracker->next_alarm_ns, *alarm->alarm_ns);
	}
}

/* An event that is out of order happens "now", so that no span is ever negative. */
static inline void advance_clock(struct tracker *tracker, uint64_t clock_ns)
{
	if (unlikely(!tracker->clock_started)) {
		tracker->clock_started = true;
		tracker->totals.zero_ns = clock_ns;
		place_wall_clock(tracker);
	}
	tracker->now_ns =
		MAX(tracker->now_ns, MIN((int64_t)(clock_ns - tracker->totals.zero_ns), LATEST_NS));
	tracker->totals.duration_ns = tracker->now_ns;
	if (unlikely(tracker->now_ns >= tracker->next_alarm_ns))
		ring_alarms(tracker);
	if (unlikely(tracker->now_ns >= tracker->publisher.snapshot_due_ns) && !tracker->failure)
		publish_snapshot(tracker);
}

void tracker_wait_until(struct tracker *tracker, uint64_t clock_ns)
{
	for (size_t i = 0; i < tracker->roster.device_count; i++) {
		struct tracked_device *device = tracker->roster.devices[i];

		if (list_is_empty(&device->by_age))
			continue;
		advance_clock(tracker, clock_ns);
		if (device_saw(&device->device, EVENT_ISSUE))
			device_imply(tracker, device, EVENT_COMPLETE);
	}
}

/* iocap repeats the clock note in a silent pipe. One far ahead is a dump's, on another clock. */
static bool is_heartbeat(const struct tracker *tracker, const struct event *note)
{
	return tracker->clock_started &&
	       note->time_ns - tracker->totals.zero_ns - tracker->now_ns <= MAX_HEARTBEAT_NS;
}

static void take_note(struct tracker *tracker, const struct event *event)
{
	if (event->kind == EVENT_PROCESS) {
		roster_name_process(tracker, event);
	} else if (event->kind == EVENT_LOST) {
		sequence_note_loss_mark(tracker, event);
	} else if (event->kind == EVENT_CLOCK && !tracker->has_clock_note) {
		tracker_sync(tracker);
		tracker->has_clock_note = true;
		tracker->wall_less_trace_ns = event->clock.wall_ns - event->time_ns;
		place_wall_clock(tracker);
	} else if (event->kind == EVENT_CLOCK && is_heartbeat(tracker, event)) {
		advance_clock(tracker, event->time_ns);
	}
}

static struct tracked_device *fullest_device(const struct roster *roster)
{
	struct tracked_device *fullest = roster->devices[0];

	for (size_t i = 1; i < roster->device_count; i++)
		if (roster->devices[i]->in_flight > fullest->in_flight)
			fullest = roster->devices[i];
	return fullest;
}

static void push_out_oldest(struct tracker *tracker, struct tracked_device *device)
{
	/* In a trace without completions nothing has been lost: they were never going to end. */
	bool could_end = device_saw(&device->device, EVENT_COMPLETE) ||
			 device_saw(&device->device, EVENT_QUEUE);

	if (list_is_empty(&device->by_age)) {
		entry_free(tracker, entry_by_age(device->remaps.next));
		return;
	}
	device->device.tally.pushed_out += could_end;
	entry_end(tracker, entry_by_age(device->by_age.next),
		  could_end ? OUTCOME_LOST : OUTCOME_UNFINISHED);
}

static int upkeep(struct tracker *tracker, struct error *error)
{
	struct pool *pools[] = { &tracker->entries, &tracker->bios, &tracker->parts };

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		while (pool_in_use(pools[i]) > tracker->options.cap &&
		       pool_in_use(&tracker->entries))
			push_out_oldest(tracker, fullest_device(&tracker->roster));
		tracker_check(tracker, pool_reserve(pools[i], 2 * POOL_MARGIN));
	}
	tracker->needs_upkeep = tracker->failure;
	if (tracker->error.message[0])
		*error = tracker->error;
	return tracker->failure;
}

static void tell_sorter(struct tracker *tracker, const struct event *event)
{
	tracker_check(tracker, tracker->sorter.event_tracked(tracker->sorter.arg, event,
							     tracker->subject_id));
	tracker->subject_id = 0;
}

int tracker_feed(struct tracker *tracker, const struct event *events, size_t count,
		 struct error *error)
{
	struct tracked_device *device = NULL;

	for (const struct event *event = events; event < events + count; event++) {
		if (unlikely(tracker->needs_upkeep) && upkeep(tracker, error))
			break;
		if (likely(event_starts_clock(event)))
			advance_clock(tracker, event->time_ns);
		if (unlikely(!event_is_block(event))) {
			take_note(tracker, event);
		} else {
			if (unlikely(!device || device->device.number != event->device))
				device = roster_device(tracker, event->device);
			if (likely(device))
				track(tracker, device, event,
				      event + 1 < events + count ? event + 1 : NULL);
		}
		if (unlikely(publisher_wants(&tracker->publisher, RECORD_EVENT)))
			publish_event(tracker, event, device);
		if (unlikely(tracker->sorter.event_tracked))
			tell_sorter(tracker, event);
		tracker->subject_id = 0;
	}
	tracker_sync(tracker);
	return tracker->needs_upkeep ? upkeep(tracker, error) : 0;
}
