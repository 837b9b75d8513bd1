/* Cuts the user's window into intervals, or leaves it whole, and tells when each is over. */
#pragma once

#include "analyze/analysis.h"

struct period {
	int64_t from_ns, to_ns;
	/*
	 * The same on the trace's own clock, for samples. A capture begins before its first event
	 * and ends after its last, so these are open where the user's window is.
	 */
	uint64_t from_clock_ns, to_clock_ns;
};

/* All of the user's window, once the trace has been read. */
struct period period_of_window(const struct analysis *analysis);

struct periods {
	/* Set these three in a zeroed struct. */
	int64_t interval_ns; /* 0 for one period */
	int (*close)(void *arg, const struct period *period);
	void *arg;

	const struct analysis *analysis;
	int64_t from_ns; /* of the open period */
	int64_t alarm_ns;
	bool begun, over;
};

int periods_listen(struct periods *periods, const struct analysis *analysis);
/* After the run: closes the last one. */
int periods_finish(struct periods *periods);
