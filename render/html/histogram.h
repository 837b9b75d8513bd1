/* Bar charts of the report's histograms, which have a row for each power of two. */
#pragma once

#include "render/html/markup.h"

/* The powers of two that charts share, so that they can be compared. Zeroed is empty. */
struct octave_range {
	int low;
	int high;
};

struct histogram_bars {
	const json_t *rows;
	const char *colour; /* a class in page.css */
	const char *label;  /* may be NULL */
};

void octave_range_cover(struct octave_range *range, const json_t *rows);

/* Draws `count` histograms side by side in one chart, each as shares of its own total. */
void html_histogram(struct output *output, const char *title, const char *unit,
		    struct octave_range range, const struct histogram_bars *bars, size_t count);
