/* Cuts a window of time into intervals of one length, and tells when each is over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

struct interval_clock {
	/* Set these two in a zeroed clock. */
	int64_t length_ns; /* 0 makes the whole window one interval */
	/* An event on the edge of two intervals belongs to the earlier one, not to the later. */
	bool includes_end;

	int64_t window_end_ns;  /* INT64_MAX if open; the last interval always includes it */
	int64_t from_ns, to_ns; /* the open interval */
	int64_t due_ns; /* the first time beyond it; 0 until started, INT64_MAX once stopped */
	bool started, is_last;
	bool stopped; /* the window is over, and no interval is open */
};

static inline void interval_clock_set_end(struct interval_clock *clock, int64_t to_ns, bool is_last)
{
	clock->is_last = is_last;
	clock->to_ns = is_last ? clock->window_end_ns : to_ns;
	clock->due_ns =
		clock->to_ns + ((is_last || clock->includes_end) && clock->to_ns < INT64_MAX);
}

static inline void interval_clock_open(struct interval_clock *clock, int64_t from_ns)
{
	int64_t left_ns = clock->window_end_ns - from_ns;

	clock->from_ns = from_ns;
	clock->stopped = left_ns < 0 || (!left_ns && clock->includes_end);
	interval_clock_set_end(clock, from_ns + MIN(clock->length_ns, left_ns),
			       !clock->length_ns || clock->length_ns >= left_ns);
	if (clock->stopped)
		clock->due_ns = INT64_MAX;
}

/* Opens the window's first interval, unless the clock has started already. */
static inline void interval_clock_start(struct interval_clock *clock, int64_t start_ns,
					int64_t end_ns)
{
	if (clock->started)
		return;
	clock->started = true;
	clock->window_end_ns = end_ns;
	interval_clock_open(clock, start_ns);
}

static inline bool interval_clock_is_due(const struct interval_clock *clock, int64_t now_ns)
{
	return !clock->stopped && now_ns >= clock->due_ns;
}

/* Opens the next interval. */
static inline void interval_clock_advance(struct interval_clock *clock)
{
	if (clock->is_last) {
		clock->stopped = true;
		clock->from_ns = clock->to_ns;
		clock->due_ns = INT64_MAX;
	} else {
		interval_clock_open(clock, clock->to_ns);
	}
}

/* For a clock that is due, returns how many whole intervals after the open one are over too. */
static inline int64_t interval_clock_overdue(const struct interval_clock *clock, int64_t now_ns)
{
	int64_t until_ns = MIN(now_ns - clock->includes_end, clock->window_end_ns);

	return clock->is_last ? 0 : (until_ns - clock->to_ns) / clock->length_ns;
}

/* For a clock that is due, makes the open interval take in all those that are over too. */
static inline void interval_clock_stretch(struct interval_clock *clock, int64_t now_ns)
{
	int64_t to_ns = clock->to_ns + interval_clock_overdue(clock, now_ns) * clock->length_ns;

	interval_clock_set_end(clock, to_ns, to_ns >= clock->window_end_ns);
}
