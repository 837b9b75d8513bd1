/* One pass of a tracker over a trace. Open it, add listeners to `tracker`, run it. */
#pragma once

#include "analyze/trace_info.h"
#include "analyze/track/block/tracker.h"
#include "base/units.h"
#include "formats/trace.h"

/*
 * --start or --end as typed: a time of day cannot be placed until the trace's clock note is read.
 */
struct time_bound {
	enum {
		BOUND_OPEN,
		BOUND_ELAPSED,
		BOUND_TIME_OF_DAY
	} kind;
	int64_t ns; /* from time zero, or from midnight */
};

/* Everything pointed to must outlive the analysis. */
struct analysis_options {
	const char *const *names;
	size_t name_count;
	/* Whose .meta.json and side files to read; NULL for the trace's. */
	const char *context_name;
	struct filter filter; /* its time window comes from the two bounds */
	struct time_bound start, end;
	const volatile sig_atomic_t *stop; /* may be NULL; once set, the trace ends there */
	/* May be NULL. Called after each batch of events, to flush output and show progress. */
	int (*after_batch)(void *arg, const struct trace *trace);
	void *arg;
};

struct analysis {
	struct analysis_options options;
	struct trace *trace;
	struct tracker *tracker;
	struct meta *meta;    /* the capture's .meta.json, or NULL */
	struct filter filter; /* complete before any listener is called */
	struct warnings warnings;
	const struct event *batch; /* read, and not yet tracked */
	int batch_count;
	int64_t window_alarm_ns;
	/* May be set before the run. Sees each batch after the tracker has. */
	int (*on_events)(void *arg, const struct event *events, size_t count);
	void *events_arg;
	struct trace_info info;
};

int analysis_open(struct analysis **analysis, const struct analysis_options *options,
		  struct error *error);
/* What views are created with. It lasts as long as the analysis. */
const struct trace_info *analysis_info(const struct analysis *analysis);
/* Views get each batch in the order in which they were added. The caller still owns the view. */
int analysis_add_view(struct analysis *analysis, const struct view_ops *ops, void *view);
/*
 * Passes one batch of events through to the views, and returns 1. At the end of the trace it ends
 * all that is in flight, and returns 0.
 */
int analysis_step(struct analysis *analysis, struct error *error);
/* Steps to the end. */
int analysis_run(struct analysis *analysis, struct error *error);
void analysis_free(struct analysis *analysis);

/* Whether `path` is a file of the capture, side files included, under any name. */
bool analysis_reads_file(const struct analysis *analysis, const char *path);

/* Seconds east of UTC for wall-clock times: the captured machine's if known, else this one's. */
int32_t analysis_utc_offset(const struct analysis *analysis);
/* "03:00:15.250", as --start and --end read it. The wall clock must be known. */
struct label analysis_time_of_day(const struct analysis *analysis, int64_t time_ns);

/* The part of the trace that the filter selects: what a rate is divided by. */
int64_t analysis_window_start(const struct analysis *analysis);
int64_t analysis_window_end(const struct analysis *analysis);
