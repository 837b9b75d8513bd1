#include "analyze/track/block/orphans.h"

#include <inttypes.h>

#include "analyze/track/block/loss.h"

/* An orphan shows up when recording resumes, which can be this long after it stopped. */
#define ORPHAN_REACH_NS (5 * NS_PER_S)
/* While only some CPUs are losing events, orphans keep coming, and the loss outlasts the latest. */
#define ORPHAN_WAKE_NS (250 * NS_PER_MS)
/*
 * I/O from before the trace: at least this long to drain, and at most what
 * the kernel's timeouts allow.
 */
#define MIN_DRAIN_NS (100 * NS_PER_MS)
#define MAX_DRAIN_NS (60 * NS_PER_S)

static int64_t drained_by(const struct tracked_device *device)
{
	return MAX(MIN_DRAIN_NS, SUSPECT_FACTOR * device->history.longest_ns);
}

bool orphan_likely_predates_trace(const struct step *step)
{
	const struct latency_history *history = &step->device->history;

	return step->tracker->now_ns <=
	       (history->ops_completed ? SUSPECT_FACTOR * history->longest_ns : MAX_DRAIN_NS);
}

bool orphan_may_predate_trace(const struct step *step)
{
	int64_t now_ns = step->tracker->now_ns;

	/* While nothing of its kind has got through, a backlog or a stall may hold older I/O. */
	if (!(step->device->history.ops_completed & 1u << step->op) && now_ns <= MAX_DRAIN_NS)
		return true;
	return now_ns <= drained_by(step->device);
}

static bool had_history(const struct device *device, enum orphan_kind kind)
{
	return device_saw(device, EVENT_QUEUE) ||
	       (kind == ORPHAN_OF_ISSUE && device_saw(device, EVENT_ISSUE));
}

void orphan_count(const struct step *step, enum orphan_kind kind)
{
	struct tracked_device *device = step->device;

	if (!had_history(&device->device, kind) || orphan_may_predate_trace(step)) {
		device->early_orphans[kind]++;
		return;
	}
	device->late_orphans[kind]++;
	device->last_orphan_ns = step->tracker->now_ns;
	/* One of our own making is no evidence, or a real slowdown would feed on itself. */
	if (device->gave_up_ns == step->tracker->now_ns)
		return;
	loss_log_add(&device->losses, device->last_orphan_ns - ORPHAN_REACH_NS,
		     device->last_orphan_ns + ORPHAN_WAKE_NS);
}

void orphan_count_skipped_stage(const struct step *step)
{
	/* At the start the event may be that of an older twin. */
	step->device->skipped_stages += !orphan_may_predate_trace(step);
}

static void settle_orphans(struct tracked_device *device)
{
	struct device_tally *tally = &device->device.tally;
	/* Latencies seen later can show that old I/O had every right to take that long. */
	bool all_early = device->last_orphan_ns <= drained_by(device);

	for (int kind = 0; kind < ORPHAN_KINDS; kind++) {
		if (!had_history(&device->device, kind))
			continue;
		tally->orphans += device->early_orphans[kind] + device->late_orphans[kind];
		tally->orphans_at_start +=
			device->early_orphans[kind] + (all_early ? device->late_orphans[kind] : 0);
	}
}

static void warn_of_device(struct warnings *warnings, const struct tracked_device *device,
			   size_t cap)
{
	const struct device_tally *tally = &device->device.tally;
	uint64_t orphans = tally->orphans - tally->orphans_at_start,
		 lost = tally->lost - tally->pushed_out - device->reissued;

	if (orphans || lost || device->skipped_stages)
		warnings_add(warnings, "event-loss",
			     "events of %s are missing (requests that never ended: %" PRIu64
			     ", that skipped a stage: %" PRIu64 "; events with no request: %" PRIu64
			     "), so its counts are low; "
			     "capture with larger buffers (-b) or onto a faster disk",
			     device_title(&device->device), lost, device->skipped_stages, orphans);
	if (tally->pushed_out)
		warnings_add(warnings, "too-many-in-flight",
			     "more than %zu requests were in flight, so the oldest %" PRIu64
			     " of %s count as lost; "
			     "check that the capture includes completions",
			     cap, tally->pushed_out, device_title(&device->device));
}

void orphans_conclude(struct tracker *tracker)
{
	const struct trace_totals *totals = &tracker->totals;
	struct warnings *warnings = tracker->options.warnings;

	if (totals->loss_marks)
		warnings_add(warnings, "event-loss",
			     "the capture says that it lost %s%s events, in %" PRIu64 " place%s; "
			     "capture with larger buffers (-b) or onto a faster disk",
			     totals->events_lost ? "at least " : "",
			     totals->events_lost ? format_count(totals->events_lost).text : "some",
			     totals->loss_marks, totals->loss_marks == 1 ? "" : "s");
	if (totals->sequence_gaps)
		warnings_add(warnings, "event-loss",
			     "the sequence numbers skip %s events: the capture dropped them, or "
			     "this is a filtered dump, which has lost nothing that it did not "
			     "mean to",
			     format_count(totals->sequence_gaps).text);
	for (size_t i = 0; i < tracker->roster.device_count; i++) {
		settle_orphans(tracker->roster.devices[i]);
		warn_of_device(warnings, tracker->roster.devices[i], tracker->options.cap);
	}
}
