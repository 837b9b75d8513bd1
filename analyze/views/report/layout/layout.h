/* The report as text, HTML and CSV. Each part writes nothing if it has nothing to say. */
#pragma once

#include "analyze/views/reading.h"

/* For HTML, the report must have been built with its charts. */
extern const struct layout report_layout;
/* This has only text. */
extern const struct layout brief_layout;

/* `diff` uses these four too, so they accept saved reports. */

struct caption {
	char text[512];
};

/* Returns "15,418 events in 2.12 s". */
struct caption caption_extent(const json_t *report);
/* Prints the trace's name, extent and date after `lead`. */
void prose_trace(struct document *doc, const char *lead, const char *name, const json_t *report);
/* `number` is the finding's place in the report, from 1, or 0 on a page with no timeline. */
void markup_finding(struct document *doc, const json_t *report, const json_t *finding,
		    size_t number);
/* Draws the histograms of the four times. If `after` is not NULL, they compare two devices. */
void markup_time_histograms(struct document *doc, const json_t *device, const json_t *after);

/* These parts are about the whole trace. */
void show_head(struct document *doc);
void show_verdict(struct document *doc);
void show_findings(struct document *doc);
void show_devices(struct document *doc);
void show_all_delays(struct document *doc);
void show_dirtiers(struct document *doc);
void show_files(struct document *doc);
void show_warnings(struct document *doc);
void show_page_waits(struct document *doc);
void show_longest_waits(struct document *doc);
void show_flame_graphs(struct document *doc);
void show_explanations(struct document *doc);
void show_slices(struct document *doc);

/* These parts are about one device. */
void show_introduction(struct document *doc, const json_t *device);
void show_load(struct document *doc, const json_t *device);
void show_times(struct document *doc, const json_t *device);
void show_histograms(struct document *doc, const json_t *device);
void show_sizes(struct document *doc, const json_t *device);
void show_seeks(struct document *doc, const json_t *device);
void show_processes(struct document *doc, const json_t *device);
void show_delays(struct document *doc, const json_t *device);
void show_slowest(struct document *doc, const json_t *device);
void show_accounting(struct document *doc, const json_t *device);

/* The parts share these pieces. */
void show_verdict_sentences(struct document *doc, const json_t *verdict);
/* Shows a row's "share", and in HTML a bar beside it. */
void show_share(struct document *doc, const json_t *row);
/* These three show a row's "id", its device and its "party", which in HTML can be clicked. */
void show_request_link(struct document *doc, const json_t *request);
void show_device_name(struct document *doc, const json_t *device);
void show_party(struct document *doc, const json_t *row);
/* Shows a row's "start_ns" as a moment. */
void show_start(struct document *doc, const json_t *row);
/* Writes a link to the wait's explanation, whose text is `lead` and then the ID. */
void markup_wait_link(struct document *doc, int64_t id, const char *lead);
/* Draws a bar that is divided as the time was. A part that is NAN is left out. */
void markup_time_bar(struct document *doc, double queue, double service, double flush);
void markup_pattern_histograms(struct document *doc, const json_t *device);

/* These are the columns of a table of summaries. HTML puts `corner` over the rows' labels. */
#define SUMMARY_COLUMNS(corner, type)                                                              \
	{ NULL, "", TYPE_TEXT, 20, .title = (corner), .is_label = true }, SUMMARY_FIGURES(type)
#define SUMMARY_FIGURES(type)                                                                      \
	{ "count", "count", TYPE_COUNT, 13, .title = "Count" },                                    \
		{ "min", "min", type, 8, .title = "Min" },                                         \
		{ "mean", "mean", type, 8, .title = "Mean" },                                      \
		{ "p50", "p50", type, 8, .title = "p50" },                                         \
		{ "p90", "p90", type, 8, .title = "p90" },                                         \
		{ "p99", "p99", type, 8, .title = "p99" },                                         \
		{ "p999", "p99.9", type, 8, .title = "p99.9" },                                    \
		{ "max", "max", type, 8, .title = "Max" },

static inline bool has_samples(const json_t *summary)
{
	return tree_integer(summary, "count") > 0;
}

static inline void show_summary(struct document *doc, const char *label, const json_t *device,
				const char *path)
{
	if (has_samples(tree_at(device, path)))
		document_row_at(doc, label, device, path);
}
