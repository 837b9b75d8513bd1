/*
 * The charts on the time axis. Each is drawn from one level of a device's "charts" (see
 * recorder.h). The SVG counts x in columns, so zooming only changes its viewBox.
 */
#pragma once

#include "analyze/track/records.h"
#include "render/chart.h"

struct plot {
	struct document *doc;
	const json_t *findings;
	const json_t *device; /* This is NULL for the charts of blocked threads. */
	const json_t *level;
	double start_ns;
	double end_ns;
};

/* A chart calls plot_begin(), writes its keys, calls plot_begin_marks(), draws, and ends. */
void plot_begin(const struct plot *plot, const char *name, const char *title, const char *subtitle);
void plot_begin_marks(const struct plot *plot, const struct axis *axis, const char *title,
		      size_t height);
void plot_end(const struct plot *plot);

enum line_chart_id {
	CHART_IOPS,
	CHART_THROUGHPUT,
	CHART_TIMES,
	CHART_TOTAL_TIME,
	CHART_DEPTH,
	CHART_SEEKS,
};

#define MAX_BLOCKED_CHARTS 5

static inline struct label blocked_series_key(size_t place, enum wait_reason reason)
{
	return format_label("%zu %s", place, reason_names[reason]);
}

/* Each of these draws nothing if the level has nothing for it. */
void plot_lines(const struct plot *plot, enum line_chart_id id);
/* This draws a chart for each party. The plot's level must be the report's "blocked". */
void plot_blocked(const struct plot *plot);
void plot_heat(const struct plot *plot);
void plot_places(const struct plot *plot);
