/* The evidence about one device, gathered as its requests end. */
#pragma once

#include "analyze/views/findings/blame/served_log.h"
#include "analyze/views/findings/evidence/pace.h"
#include "analyze/views/findings/kind.h"

#define WATCH_STREAM_BITS 6

/* What the watches of one analysis share. */
struct watch_commons {
	const struct filter *filter;
	const struct trace_totals *totals;
	struct programs programs;
	struct ledger ledger;
};

/* Zeroed to begin with. */
struct watch {
	struct pace pace;
	uint64_t doubts;
	uint64_t completed;
	struct served_log served;
	struct phases phases;
	struct stream_end {
		uint64_t place;
		int64_t issued_ns;
		uint64_t run; /* requests in a row */
	} streams[1 << WATCH_STREAM_BITS];
	void *notes[KIND_COUNT];
	unsigned last_traits, their_kinds; /* a bit for each kind that wants them */
};

/* Takes every request of the device, for those that the filter leaves out are still neighbours. */
int watch_request(struct watch *watch, struct watch_commons *commons,
		  const struct request *request);
/* Asks each kind for its findings. The caller has set the analysis, device, ledger and findings. */
int watch_conclude(struct watch *watch, struct inquiry *inquiry);
void watch_free(void *watch);
