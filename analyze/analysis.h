/* One pass over a trace: a command opens it, adds views and steps it. Views never see it. */
#pragma once

#include "analyze/trace_info.h"
#include "formats/trace.h"

/* This is --start or --end as typed. A time of day is placed once the clock note is read. */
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
	/* This names the capture whose .meta.json and side files to read, or is NULL for the
	 * trace's. */
	const char *context_name;
	bool is_streaming; /* results come as a pipe is read, so its side files are not awaited */
	struct filter filter; /* its time window comes from the two bounds */
	struct time_bound start, end;
	bool time_of_day, anonymize;
	const volatile sig_atomic_t *stop; /* may be NULL; once set, the trace ends there */
	unsigned threads; /* 0 for the CPUs that the process may use; results do not depend on it */
	/*
	 * If set, this is called while no view runs, to flush output and show progress: after each
	 * step, or twenty times a second if the views have a thread of their own.
	 */
	int (*after_batch)(void *arg, const struct trace *trace);
	void *arg;
};

struct analysis;

int analysis_open(struct analysis **analysis, const struct analysis_options *options,
		  struct error *error);
/* Views are created with this. It lasts as long as the analysis. */
const struct trace_info *analysis_info(const struct analysis *analysis);
/*
 * A mark of loss comes at the loss's end, too late for a view that prints as it goes. Call this
 * first to read the marks ahead. It does so only for a stored capture that admits to a loss.
 */
int analysis_find_losses(struct analysis *analysis, struct error *error);
/* Views get each batch in the order in which they were added. The caller still owns the view. */
int analysis_add_view(struct analysis *analysis, const struct view_ops *ops, void *view);
/*
 * Passes one batch of events through to the views, and returns 1. At the end of the trace it ends
 * all that is in flight, and returns 0.
 */
int analysis_step(struct analysis *analysis, struct error *error);
/* Steps to the end. The views run on another thread, unless the trace is live or anonymized. */
int analysis_run(struct analysis *analysis, struct error *error);
void analysis_free(struct analysis *analysis);

/* These work like trace_guard_output(), trace_is_live() and trace_fingerprint(). */
int analysis_guard_output(const struct analysis *analysis, const char *path, struct error *error);
bool analysis_is_live(const struct analysis *analysis);
bool analysis_fingerprint(const struct analysis *analysis, uint64_t *fingerprint);
