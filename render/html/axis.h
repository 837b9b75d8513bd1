/* Scales and their labels. Labels are HTML beside the SVG, so that they never stretch with it. */
#pragma once

#include "render/html/markup.h"

struct axis {
	enum {
		AXIS_LINEAR,
		AXIS_LOG,
		AXIS_OFFSET
	} kind; /* the last is linear, in sectors */
	const char *unit;
	double low;
	double high;
};

/* From 0 to a round figure at or above `most`. */
struct axis axis_linear(double most, const char *unit);
/* Durations, with a margin; `least` must be positive. */
struct axis axis_log(double least, double most);

/* From 0 at the bottom to 1 at the top. */
double axis_position(const struct axis *axis, double value);
/* A figure without trailing zeros: "1 ms", not "1.00 ms". */
struct label axis_label(const char *unit, double value);
/* The labels and grid lines of a vertical axis. */
void axis_draw(struct output *output, const struct axis *axis);
/*
 * The labels of the time axis: times of day if `clock` is a report, or seconds if it is NULL.
 * page.js redraws them when it zooms.
 */
void axis_draw_time(struct output *output, double start_ns, double end_ns, const json_t *clock);
