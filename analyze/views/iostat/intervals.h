/*
 * Counts each device's activity by interval, and hands each interval on as soon as an event falls
 * beyond it. An interval holds its end and not its start, as if the counters were read then.
 */
#pragma once

#include "analyze/analysis.h"
#include "analyze/views/iostat/activity.h"

struct interval_row {
	const struct device *device;
	const struct device *disk; /* `device` itself, unless that is a partition */
	struct activity latest;
	struct activity so_far; /* since the first interval began */
	int64_t p99_ns;         /* of the latest interval's total times, or TIME_ABSENT */
};

struct interval {
	int64_t start_ns;
	int64_t end_ns;
	/* By device number, each disk before its partitions. Never empty; last until the next. */
	const struct interval_row *const *rows;
	size_t row_count;
};

struct interval_options {
	int64_t length_ns;
	bool partitions;
	/* A negative errno ends the analysis. */
	int (*deliver)(void *arg, const struct interval *interval);
	void *arg;
};

struct intervals;

/* Listens to the analysis, which must outlive it. NULL without memory. */
struct intervals *intervals_create(struct analysis *analysis,
				   const struct interval_options *options);
/* After the run, delivers the last interval, which is as short as what remained. */
int intervals_finish(struct intervals *intervals);
void intervals_free(struct intervals *intervals);
