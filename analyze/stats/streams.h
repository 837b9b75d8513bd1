/*
 * Finds sequential runs in a series of I/Os, even where several are interleaved. A run that is
 * left is remembered for STREAMS_REMEMBERED jumps, and goes on if an I/O starts where it stopped.
 */
#pragma once

#include "analyze/stats/histogram.h"

#define STREAMS_REMEMBERED 256
#define STREAMS_CHAIN_BITS 11
/* Random I/O resumes a run by chance now and then, but seldom this often in a row. */
#define STREAMS_CONVINCING_IOS 4

struct run {
	uint64_t end_sector;
	uint64_t sectors;
	uint64_t ios;         /* 0 once it was resumed or counted */
	uint32_t resumptions; /* the series' count of them when this run was left */
	uint16_t older;       /* the jump that left the next run in its hash chain */
	bool interrupted;
};

/* Zeroed is empty. */
struct streams {
	struct run current;
	uint32_t resumptions; /* wraps */
	uint16_t jumps;       /* wraps */
	/* Results, complete after streams_finish(). */
	uint64_t sequential;           /* I/Os that continued a run */
	struct histogram run_ios;      /* of runs of two I/Os or more */
	struct histogram run_bytes;    /* of the same */
	struct histogram taking_turns; /* at each resumption, how many runs were under way */

	struct run left[STREAMS_REMEMBERED];      /* by jump, in a ring */
	uint16_t chains[1 << STREAMS_CHAIN_BITS]; /* by end sector, the latest jump */
};

/* Leaves the current run for one that goes on, or starts, at `sector`. Returns 0 or -ENOMEM. */
int streams_jump(struct streams *streams, uint64_t sector);

/* Adds an I/O that starts at current.end_sector. */
static inline void streams_extend(struct streams *streams, uint32_t sectors)
{
	streams->current.end_sector += sectors;
	streams->current.sectors += sectors;
	streams->current.ios++;
}

int streams_finish(struct streams *streams);
void streams_free(struct streams *streams);
