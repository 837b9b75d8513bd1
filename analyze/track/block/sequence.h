/* What the trace itself says is missing: gaps in its sequence numbers, and loss marks. */
#pragma once

#include "analyze/track/block/state.h"

void sequence_resume(struct tracker *tracker, struct tracked_device *device,
		     const struct event *event);
void sequence_note_loss_mark(struct tracker *tracker, const struct event *event);

static inline void sequence_check(struct tracker *tracker, struct tracked_device *device,
				  const struct event *event)
{
	if (likely(event->cpu < device->cpu_capacity &&
		   device->cpus[event->cpu].next_sequence == event->sequence))
		device->cpus[event->cpu] =
			(struct cpu_position){ event->sequence + 1, tracker->now_ns };
	else
		sequence_resume(tracker, device, event);
}
