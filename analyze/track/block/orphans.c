/*
 * Accounts for events that match nothing. They are normal at the start of a trace and where the
 * CPUs' clocks disagree, and otherwise a sign of loss.
 */
#include <inttypes.h>

#include "analyze/track/block/match.h"

/* An orphan appears when recording resumes, which can be this long after it stopped. */
#define LOSS_BEFORE_ORPHAN_NS (5 * NS_PER_S)
/* If only some CPUs lose events, the loss is taken to last this long past the latest orphan. */
#define LOSS_AFTER_ORPHAN_NS (250 * NS_PER_MS)
/*
 * I/O that began before the trace is given at least MIN_DRAIN_NS to finish, and at most what the
 * kernel's timeouts allow.
 */
#define MIN_DRAIN_NS (100 * NS_PER_MS)
#define MAX_DRAIN_NS (60 * NS_PER_S)

void skew_note_early(const struct block_event *event)
{
	struct block_device *device = event->device;

	device->early_until_ns = event->tracker->now_ns + MAX_SKEW_NS;
	device->early_events[device->early_count++ % ARRAY_SIZE(device->early_events)] =
		(struct early_event){
			event->sector,          event->sectors,   event->raw->cpu,
			device->early_until_ns, event->raw->kind,
		};
}

/* Returns the next recent early event of another CPU. Pass NULL for the first. */
static struct early_event *next_early(const struct block_event *event, struct early_event *early)
{
	struct early_event *all = event->device->early_events;

	for (early = early ? early + 1 : all; early < all + ARRAY_SIZE(event->device->early_events);
	     early++)
		if (event->tracker->now_ns < early->until_ns && early->cpu != event->raw->cpu)
			return early;
	return NULL;
}

bool skew_follows_early(const struct block_event *event)
{
	for (struct early_event *early = NULL; (early = next_early(event, early));) {
		if (early->sector - event->sector <= event->sectors ||
		    event->sector - early->sector < early->sectors)
			return true;
	}
	return false;
}

static bool follows_its_completion(const struct block_event *event)
{
	for (struct early_event *early = NULL; (early = next_early(event, early));) {
		if (early->kind != EVENT_COMPLETE || early->sector != event->sector ||
		    early->sectors != event->sectors)
			continue;
		if (event->raw->kind == EVENT_ISSUE) {
			early->kind = EVENT_ISSUE;
			event->device->skipped_stages -= event->device->skipped_stages > 0;
		}
		return true;
	}
	return false;
}

static bool follows_its_issue(const struct block_event *event)
{
	struct range_node *oldest = range_find(&event->device->starts, event->sector,
					       event->sectors, kind_of(event->op, STAGE_IN_DEVICE));
	struct inflight_io *newest = oldest ? io_in_range(oldest->same_range.previous) : NULL;

	if (!newest || io_age(event->tracker, newest) > MAX_SKEW_NS || !newest->request.parts)
		return false;
	if (event->raw->kind == EVENT_INSERT)
		return newest->request.inserted_ns == TIME_ABSENT;
	if (event->raw->kind != EVENT_GET_REQUEST || newest->request.allocated_ns != TIME_ABSENT)
		return false;
	event->device->skipped_stages -= event->device->skipped_stages > 0;
	return true;
}

bool skew_came_late(const struct block_event *event)
{
	bool late = op_has_bios(event->op) &&
		    (follows_its_completion(event) || follows_its_issue(event));

	event->device->tally.reordered += late;
	return late;
}

bool skew_explains_completion(const struct block_event *event)
{
	const struct block_device *device = event->device;
	const struct inflight_io *io = io_at_start(range_find(
		&device->starts, event->sector, event->sectors, kind_of(event->op, STAGE_WAITING)));

	return io && io->request.parts && io->submitter_cpu != event->raw->cpu &&
	       io_age(event->tracker, io) <= MAX_SKEW_NS &&
	       !device->early_orphans[ORPHAN_OF_QUEUE] && !device->early_orphans[ORPHAN_OF_ISSUE];
}

static int64_t drained_by(const struct block_device *device)
{
	return MAX(MIN_DRAIN_NS, SUSPECT_FACTOR * device->history.max_ns);
}

bool orphan_likely_predates_trace(const struct block_event *event)
{
	const struct latency_history *history = &event->device->history;

	return event->tracker->now_ns <=
	       (history->ops_completed ? SUSPECT_FACTOR * history->max_ns : MAX_DRAIN_NS);
}

bool orphan_may_predate_trace(const struct block_event *event)
{
	int64_t now_ns = event->tracker->now_ns;

	/* Until one such operation has completed, a backlog or a stall may still hold older I/O. */
	if (!(event->device->history.ops_completed & 1u << event->op) && now_ns <= MAX_DRAIN_NS)
		return true;
	return now_ns <= drained_by(event->device);
}

static bool had_history(const struct device *device, enum orphan_kind kind)
{
	return device_saw(device, EVENT_QUEUE) ||
	       (kind == ORPHAN_OF_ISSUE && device_saw(device, EVENT_ISSUE));
}

void orphan_count(const struct block_event *event, enum orphan_kind kind)
{
	struct block_device *device = event->device;

	if (!had_history(device->shared, kind) || orphan_may_predate_trace(event)) {
		device->early_orphans[kind]++;
		return;
	}
	device->late_orphans[kind]++;
	device->last_orphan_ns = event->tracker->now_ns;
	/*
	 * An orphan that appears because we just gave up on its request is no evidence of loss.
	 * Counting it would make a real slowdown look more and more like loss.
	 */
	if (device->gave_up_ns == event->tracker->now_ns)
		return;
	loss_log_add(&device->losses, device->last_orphan_ns - LOSS_BEFORE_ORPHAN_NS,
		     device->last_orphan_ns + LOSS_AFTER_ORPHAN_NS);
}

void orphan_count_skipped_stage(const struct block_event *event)
{
	/* Early in the trace, the event may belong to an older request for the same sectors. */
	event->device->skipped_stages += !orphan_may_predate_trace(event);
}

static void settle_orphans(struct block_device *device)
{
	struct device_tally *tally = &device->tally;
	/* Later latencies can show that I/O from before the trace could take that long. */
	bool all_early = device->last_orphan_ns <= drained_by(device);

	for (int kind = 0; kind < ORPHAN_KINDS; kind++) {
		if (!had_history(device->shared, kind))
			continue;
		tally->orphans += device->early_orphans[kind] + device->late_orphans[kind];
		tally->orphans_at_start +=
			device->early_orphans[kind] + (all_early ? device->late_orphans[kind] : 0);
	}
}

static void warn_of_device(struct warnings *warnings, const struct block_device *device,
			   size_t max_in_flight)
{
	const struct device_tally *tally = &device->tally;
	uint64_t orphans = tally->orphans - tally->orphans_at_start,
		 lost = tally->lost - tally->pushed_out - device->reissued;

	if (orphans || lost || device->skipped_stages)
		warnings_add(warnings, "event-loss",
			     "events of %s are missing (requests that never ended: %" PRIu64
			     ", that skipped a stage: %" PRIu64 "; events with no request: %" PRIu64
			     "), so its counts are low; "
			     "capture with larger buffers (-b) or onto a faster disk",
			     device_title(device->shared), lost, device->skipped_stages, orphans);
	if (tally->pushed_out)
		warnings_add(warnings, "too-many-in-flight",
			     "more than %zu requests were in flight, so the oldest %" PRIu64
			     " of %s count as lost; "
			     "check that the capture includes completions",
			     max_in_flight, tally->pushed_out, device_title(device->shared));
}

void orphans_conclude(struct block_tracker *tracker)
{
	const struct trace_totals *totals = &tracker->dispatcher->totals;
	struct warnings *warnings = tracker->dispatcher->options.warnings;

	if (totals->loss_marks)
		warnings_add(warnings, "event-loss",
			     "the capture says that it lost %s%s events, in %" PRIu64 " place%s; "
			     "capture with larger buffers (-b) or onto a faster disk",
			     totals->events_lost ? "at least " : "",
			     totals->events_lost ? format_count(totals->events_lost).text : "some",
			     totals->loss_marks, totals->loss_marks == 1 ? "" : "s");
	if (tracker->sequence_gaps)
		warnings_add(warnings, "event-loss",
			     "the sequence numbers skip %s events: the capture dropped them, or "
			     "this is a filtered dump, which has lost nothing that it did not "
			     "mean to",
			     format_count(tracker->sequence_gaps).text);
	for (size_t i = 0; i < tracker->device_count; i++) {
		settle_orphans(tracker->devices[i]);
		warn_of_device(warnings, tracker->devices[i], tracker->max_in_flight);
	}
}
