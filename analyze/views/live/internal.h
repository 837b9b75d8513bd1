/* What the files of the live view share. */
#pragma once

#include "analyze/views/files/files.h"
#include "analyze/views/iostat/internal.h"
#include "analyze/views/live/live.h"
#include "analyze/views/top/accounts.h"
#include "analyze/views/waits/internal.h"

/* frame.c */
/* Copies one value for each column. */
int live_table_add(struct live_table *table, const struct value *values);
/* Makes every figure null, and keeps the names. */
void live_table_hide_figures(struct live_table *table);
/* Returns the time of day where the trace knows it, and otherwise the time from its start. */
struct label live_time_label(const struct trace_info *info, int64_t time_ns);

/* devices.c */
struct live_devices {
	struct intervals intervals;
	struct index_array heat; /* by device */
};

extern const struct live_table empty_device_table;
void live_devices_init(struct live_devices *devices, const struct trace_info *info,
		       int64_t interval_ns);
int live_devices_consume(struct live_devices *devices, const struct batch *batch);
/* Describes the interval that `intervals` closed last, and scrolls the heat maps. */
int live_devices_describe(struct live_devices *devices, struct live_frame *frame, bool is_lost);
void live_devices_free(struct live_devices *devices);

/* panes.c: who did I/O, on which files, and who waited. Set the first two in a zeroed struct. */
struct live_panes {
	const struct trace_info *info;
	const struct live_options *options;

	struct process_accounts processes;
	struct file_accounts files; /* used if the capture has open files */
	struct map named_files;     /* used if only its side stream names files */
	struct parties waiters;
	struct wait_totals waits;
};

extern const struct live_table empty_party_table, empty_file_table, empty_wait_table;
void live_panes_init(struct live_panes *panes, const struct interval_clock *clock);
int live_panes_consume(struct live_panes *panes, const struct batch *batch);
/* Describes the period, and starts the next. `in_flight` is NULL at the end of the trace. */
int live_panes_describe(struct live_panes *panes, struct live_frame *frame,
			const struct period *period, const struct snapshot *in_flight);
void live_panes_free(struct live_panes *panes);

/* findings.c: the report's findings so far. Set the first two in a zeroed struct. */
struct live_findings {
	const struct trace_info *info;
	bool is_pipe;

	struct trace_info window; /* `info`, with the time that the report covers */
	struct report *report;    /* NULL until the first batch */
	int64_t due_ns;           /* when the report is next asked */
	json_t *current;          /* the report's latest answer */
	json_t *earlier;          /* the alarms of earlier windows, the oldest first */
	json_t *shown;            /* the latest frame's */
};

extern const struct live_table empty_finding_table;
int live_findings_consume(struct live_findings *findings, const struct batch *batch);
int64_t live_findings_due_ns(const struct live_findings *findings);
/* `in_flight` is NULL at the end of the trace. */
int live_findings_describe(struct live_findings *findings, struct live_frame *frame,
			   const struct snapshot *in_flight);
void live_findings_free(struct live_findings *findings);
