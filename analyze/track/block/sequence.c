#include "analyze/track/block/sequence.h"

#include "analyze/track/block/loss.h"
#include "base/array.h"

#define MAX_CPUS 8192 /* the kernel's own limit */

/*
 * blkparse prints a remap under its target, which need not be the traced device whose sequence
 * number it took. Such a number is set aside, and excuses a later gap on that CPU.
 */
static bool is_unplaced(const struct event *event)
{
	return event->kind == EVENT_REMAP && event->flags & EVENT_FS_UNKNOWN;
}

static void count_gap(struct tracker *tracker, struct tracked_device *device,
		      const struct event *event)
{
	const struct cpu_position *position = &device->cpus[event->cpu];
	uint32_t missing = event->sequence - position->next_sequence;
	uint32_t excused = MIN(missing, tracker->unplaced_remaps[event->cpu]);

	/* A number that steps back begins another capture, or is a duplicate. */
	if (!position->next_sequence || missing > INT32_MAX ||
	    event->flags & EVENT_SEQUENCE_MADE_UP)
		return;
	tracker->unplaced_remaps[event->cpu] -= excused;
	if (missing == excused)
		return;
	tracker->totals.sequence_gaps += missing - excused;
	tracker->gap_places++;
	if (!loss_looks_filtered(tracker))
		loss_log_add(&device->gaps, position->time_ns, tracker->now_ns);
}

void sequence_resume(struct tracker *tracker, struct tracked_device *device,
		     const struct event *event)
{
	if (event->cpu >= MAX_CPUS)
		return;
	if (array_reserve(device->cpus, device->cpu_capacity, event->cpu + 1) ||
	    array_reserve(tracker->unplaced_remaps, tracker->unplaced_capacity, event->cpu + 1)) {
		tracker_check(tracker, -ENOMEM);
		return;
	}
	if (is_unplaced(event)) {
		tracker->unplaced_remaps[event->cpu]++;
		return;
	}
	count_gap(tracker, device, event);
	device->cpus[event->cpu] = (struct cpu_position){ event->sequence + 1, tracker->now_ns };
}

void sequence_note_loss_mark(struct tracker *tracker, const struct event *event)
{
	int64_t previous_ns = 0;

	for (size_t i = 0; i < tracker->roster.device_count; i++) {
		const struct tracked_device *device = tracker->roster.devices[i];

		if (event->cpu < device->cpu_capacity)
			previous_ns = MAX(previous_ns, device->cpus[event->cpu].time_ns);
	}
	tracker_sync(tracker);
	tracker->totals.loss_marks++;
	tracker->totals.events_lost += event->lost.count;
	loss_log_add(&tracker->losses, previous_ns, tracker->now_ns);
}
