/* Copies of events that arrived in any order, to be taken out earliest first. Zeroed is empty. */
#pragma once

#include "formats/event.h"
#include "formats/order/heap.h"

struct backlog {
	bool ties_as_blkparse;
	size_t held_bytes;

	struct heap runs;
	uint64_t runs_made;
	struct block *spent; /* their payloads are still in the caller's hands */
};

/* What blkparse sorts a pipe's events by when their times are equal. */
static inline uint64_t blkparse_rank(const struct event *event)
{
	return event_starts_clock(event) ? (uint64_t)event->device << 32 | event->sequence : 0;
}

/* Whether an event belongs before the one that arrived just before it. */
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
