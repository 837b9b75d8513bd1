/* Axes and histograms for HTML. Labels are HTML beside the SVG, so that they never stretch. */
#pragma once

#include "render/document.h"

struct axis {
	enum {
		AXIS_LINEAR,
		AXIS_LOG,
		AXIS_OFFSET, /* This is a linear scale of sectors. */
	} kind;
	enum value_type type;
	double low;
	double high;
};

/* Returns the smallest of `steps` times a power of ten that reaches `value`. Steps end with 10. */
double round_to_step(double value, const double *steps);
/* The axis runs from 0 to a round figure at or above `max`. */
struct axis axis_linear(double max, enum value_type type);
/* The axis holds durations, with a margin. `min` must be positive. */
struct axis axis_log(double min, double max);
/* Returns 0 for the bottom of the axis and 1 for the top. */
double axis_position(const struct axis *axis, double value);
/* Draws the labels and grid lines of a vertical axis. */
void axis_draw(struct document *doc, const struct axis *axis);

/* Histograms that share a range of powers of two can be compared. A zeroed range is empty. */
struct octave_range {
	int low;
	int high;
};

struct histogram_bars {
	const json_t *rows; /* Each is { from, count }, and may come from a saved report. */
	const char *colour; /* This is a class in page.css. */
	const char *label;  /* This may be NULL. */
	const char *path; /* If set, the script redraws the bars from this figure of the device. */
};

void octave_range_cover(struct octave_range *range, const json_t *rows);
/* Draws `count` histograms side by side in one chart, each as shares of its own total. */
void markup_histogram(struct document *doc, const char *title, enum value_type type,
		      struct octave_range range, const struct histogram_bars *bars, size_t count);
