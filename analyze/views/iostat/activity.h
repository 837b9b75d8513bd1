/*
 * What a device did in a stretch of time, and the figures that iostat and its kin derive from it.
 */
#pragma once

#include "analyze/stats/mean.h"
#include "analyze/track/block/lifecycle.h"

/* The counters of /proc/diskstats, and what a trace adds. Zeroed is idle. */
struct activity {
	int64_t length_ns;
	struct op_activity {
		uint64_t requests;
		uint64_t merges;
		uint64_t sectors;
		uint64_t own_sectors;  /* less those that a traced device above has counted */
		struct mean_time wait; /* G to the last C */
	} ops[OP_FLUSH + 1];
	struct mean_time queue;
	struct mean_time service;
	double busy_ns;
	double weighted_ns; /* the integral of the number in flight */
	uint64_t in_flight; /* at its end */
};

/* Adds the counters of `other`, but not its length or what it has in flight. */
void activity_add(struct activity *activity, const struct activity *other);

/*
 * Leaves only the sectors that were not counted on a device above, as the machine's bi and bo do.
 */
void activity_count_sectors_once(struct activity *activity);

enum figure {
	FIGURE_REQUESTS,
	FIGURE_MERGES,
	FIGURE_SECTORS,
	FIGURE_REQUEST_RATE,
	FIGURE_MERGE_RATE,
	FIGURE_SECTOR_RATE,
	FIGURE_KIB_RATE,
	FIGURE_MERGED_PERCENT,
	FIGURE_MEAN_SECTORS,
	FIGURE_MEAN_KIB,
	FIGURE_AWAIT_MS,
	FIGURE_WAITED_MS,
	FIGURE_BUSY_PER_REQUEST_MS,
	/* These are of all operations together. */
	FIGURE_DEPTH,
	FIGURE_BUSY_PERCENT,
	FIGURE_BUSY_S,
	FIGURE_BUSY_MS,
	FIGURE_WEIGHTED_MS,
	FIGURE_IN_FLIGHT,
	FIGURE_QUEUE_NS,
	FIGURE_SERVICE_NS,
};

/* `ops` has a bit for each enum op to count. NAN where the trace cannot tell. */
double activity_figure(const struct activity *activity, enum figure figure, unsigned ops);
