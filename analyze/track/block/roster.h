/* Finds, or adds, the record of a device or a process. A failure is left in the tracker. */
#pragma once

#include "analyze/track/block/state.h"

int roster_init(struct roster *roster);
void roster_free(struct roster *roster);

/* NULL on failure. */
struct tracked_device *roster_device(struct tracker *tracker, uint32_t number);
/* Applies an EVENT_PROCESS. */
void roster_name_process(struct tracker *tracker, const struct event *event);
/* The unknown process on failure. */
const struct process *roster_add_process(struct tracker *tracker, uint32_t pid, const char *name);

static inline const struct process *roster_unknown_process(const struct tracker *tracker)
{
	return tracker->roster.processes[0];
}

static inline const struct process *roster_process(struct tracker *tracker, uint32_t pid)
{
	const struct process *process = map_get(&tracker->roster.process_by_pid, pid);

	return likely(process) ? process : roster_add_process(tracker, pid, "");
}
