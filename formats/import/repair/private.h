/* The stages that repair the order of a single file, and the buffer that sorts events. */
#pragma once

#include "base/heap.h"
#include "formats/import/import.h"

/* Interrupts and clock skew misplace events by less than this. More means per-CPU chunks. */
#define JITTER_NS NS_PER_MS
#define EVENTS_TO_TRUST 100000
#define EVENTS_PER_CPU_CHANGE 64

/* A stream of per-CPU chunks could not change CPU this often and still be in time order. */
static inline bool cpus_interleave(uint64_t events, uint64_t cpu_changes)
{
	return events >= EVENTS_TO_TRUST && cpu_changes >= events / EVENTS_PER_CPU_CHANGE;
}

/* Each stage replaces `*source` with a source that owns it, or leaves it alone on failure. */

/* If `input` is a large plain file that is out of order, merges its sorted runs. */
int merge_sorted_runs(struct source **source, struct input *input, struct error *error);
/* Puts the process and clock notes of a dump by `blkparse -d` on the same clock as its events. */
int rebase_notes(struct source **source);
/* Drops the copies of events that appear several times, and warns. */
int drop_repeats(struct source **source, const struct input *input);

/* Takes copies of events in any order, and yields them by time. Zeroed, it is empty. */
struct backlog {
	bool ties_as_blkparse;
	size_t held_bytes;

	struct heap runs;
	uint64_t runs_made;
	struct backlog_block
		*spent; /* kept until the next take, as the caller still uses their payloads */
};

/* blkparse sorts a pipe's events by this when their times are equal. */
static inline uint64_t blkparse_rank(const struct event *event)
{
	return event_starts_clock(event) ? (uint64_t)event->device << 32 | event->sequence : 0;
}

/* Tells whether an event belongs before the one that arrived just before it. */
static inline bool backlog_reorders(const struct backlog *backlog, const struct event *event)
{
	if (event->time_ns != event[-1].time_ns)
		return event->time_ns < event[-1].time_ns;
	return backlog->ties_as_blkparse && blkparse_rank(event) < blkparse_rank(event - 1);
}

/* `count` is at least 1. */
int backlog_add(struct backlog *backlog, const struct event *events, size_t count);
/* Takes up to `room` events no later than `until_ns`. Payloads last until the next take. */
size_t backlog_take(struct backlog *backlog, struct event *target, size_t room, uint64_t until_ns);
void backlog_free(struct backlog *backlog);
