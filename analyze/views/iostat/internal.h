/* What the files of the iostat view share. */
#pragma once

#include "analyze/stats/busy_time.h"
#include "analyze/stats/interval_clock.h"
#include "analyze/stats/mean.h"
#include "analyze/views/iostat/iostat.h"
#include "base/index_array.h"

/* Holds the counters of /proc/diskstats, and what a trace adds. A zeroed one is idle. */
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

/* Drops the sectors that a device above has counted, as vmstat's bi and bo do. */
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
	/* The rest cover all operations together. */
	FIGURE_DEPTH,
	FIGURE_BUSY_PERCENT,
	FIGURE_BUSY_S,
	FIGURE_BUSY_MS,
	FIGURE_WEIGHTED_MS,
	FIGURE_IN_FLIGHT,
	FIGURE_QUEUE_NS,
	FIGURE_SERVICE_NS,
};

/* `ops` has a bit for each enum op to count. Returns NAN where the trace cannot tell. */
double activity_figure(const struct activity *activity, enum figure figure, unsigned ops);
/* Returns whether the disk's trace has the events that the figure needs. */
bool figure_is_known(enum figure figure, const struct device *disk);
const char *figure_help(enum figure figure);

#define MAX_STYLE_COLUMNS 40

struct style_column {
	struct column column;
	enum figure figure;
	unsigned ops;    /* a bit for each enum op */
	bool cumulative; /* since the first interval, not of the latest */
};

/* A style has the columns of one of the tools that this view replaces. */
struct iostat_style {
	const struct style_column *columns; /* ends with a zeroed row */
	bool p99;                           /* adds a last column of the 99th percentile */
	bool averages;                      /* text ends with a row for each device, as in sar */
	bool machine_totals;                /* all disks together, as in vmstat -D */
};

/* These are in the order of iostat_style_names. */
extern const struct iostat_style iostat_styles[];

struct interval_row {
	const struct device *device;
	const struct device *disk; /* `device` itself, unless that is a partition */
	struct activity latest;
	struct activity so_far; /* since the first interval began */
	int64_t p99_ns;         /* of the latest interval's total times, or TIME_ABSENT */
};

struct interval {
	int64_t start_ns, end_ns;
	struct interval_row *rows; /* by device number, each disk before its partitions */
	size_t row_count, row_capacity;
};

/*
 * Counts each device's activity by interval. An interval includes its end and not its start, as if
 * the kernel's counters were read then.
 */
struct intervals {
	/* Set these five in a zeroed struct. */
	const struct trace_info *info;
	bool partitions;
	/* This gets each interval that has rows, as soon as an event falls beyond it. */
	int (*deliver)(void *arg, const struct interval *interval);
	void *arg;
	struct interval_clock clock;

	struct index_array devices;
	struct fold_queue folds;
	struct interval last; /* the one that was delivered last */
};

/* Reads the batch's RECORD_REQUEST_ENDED records and its snapshot. */
int intervals_consume(struct intervals *intervals, const struct batch *batch);
/*
 * Describes what has been counted in the open interval, as if that ended at `end_ns`. The rows
 * are reused if `interval` has any, and the caller frees them. Returns 0 or -ENOMEM.
 */
int intervals_snapshot(const struct intervals *intervals, int64_t end_ns,
		       struct interval *interval);
/* Delivers the last interval, which ends where the trace does. */
int intervals_finish(struct intervals *intervals);
void intervals_free(struct intervals *intervals);
