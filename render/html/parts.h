/* The parts of the HTML report. Each writes nothing where it has nothing to say. */
#pragma once

#include "analyze/views/report/reading.h"
#include "render/html/table.h"

/* Of the whole report. */
void html_findings(struct output *output, const json_t *report);
void html_overview(struct output *output, const json_t *report);
void html_delays(struct output *output, const json_t *report);
void html_dirtiers(struct output *output, const json_t *report);
void html_files(struct output *output, const json_t *report);

/* Of one device. */
void html_times(struct output *output, const json_t *report, const json_t *device);
void html_histograms(struct output *output, const json_t *report, const json_t *device);
void html_merges(struct output *output, const json_t *report, const json_t *device);
void html_seeks(struct output *output, const json_t *report, const json_t *device);
void html_processes(struct output *output, const json_t *report, const json_t *device);
void html_slowest(struct output *output, const json_t *report, const json_t *device);
void html_accounting(struct output *output, const json_t *report, const json_t *device);
void html_pattern_histograms(struct output *output, const json_t *device);
void html_device_context(struct output *output, const json_t *device);

/* `number` is its place in the report's findings, from 1; or 0 on a page with no timeline. */
void html_finding(struct output *output, const json_t *report, const json_t *finding,
		  size_t number);
/* The histograms of two devices, in the same charts. */
void html_compare_times(struct output *output, const json_t *before, const json_t *after);

/* A bar divided as the time was. A part that is not a number is left out. */
void html_time_bar(struct output *output, double queue, double service, double flush);

/* The columns of a summary, from its count to its maximum. */
#define SUMMARY_COLUMNS(unit)                                                                      \
	{ "Count", "count", "count" }, { "Min", "min", unit }, { "Mean", "mean", unit },           \
		{ "p50", "p50", unit }, { "p90", "p90", unit }, { "p99", "p99", unit },            \
		{ "p99.9", "p999", unit },                                                         \
	{                                                                                          \
		"Max", "max", unit                                                                 \
	}

/* A row of such a table, unless the summary is empty. */
static inline void html_summary_row(struct html_table *table, const char *label,
				    const json_t *summary)
{
	if (json_integer_at(summary, "count") > 0)
		html_table_row(table, label, summary);
}
