/*
 * The charts on the time axis, each drawn from one level of a device's "charts"
 * (analyze/views/charts/describe.h). The SVG's x is in columns, so zooming only changes its
 * viewBox.
 */
#pragma once

#include "render/html/axis.h"

/* Findings are sorted, and those past this many are not marked on the charts. */
#define PLOT_MAX_FINDINGS 30

struct plot {
	struct output *output;
	const json_t *findings;
	const json_t *device;
	const json_t *level;
	double start_ns;
	double end_ns;
};

/* A chart is: plot_begin, its keys, plot_begin_marks, its SVG elements, plot_end. */
void plot_begin(const struct plot *plot, const char *name, const char *title, const char *subtitle);
void plot_begin_marks(const struct plot *plot, const struct axis *axis, const char *title,
		      size_t height);
void plot_end(const struct plot *plot);

/* Whether the finding is about this device, there or in a layer beneath it. */
bool plot_shows_finding(const struct plot *plot, const json_t *finding);
/* Writes the attribute that places an element from the object's "start_ns" to its "end_ns". */
void plot_place(const struct plot *plot, const json_t *window);

/* Each draws nothing if the level has nothing for it. */
void plot_iops(const struct plot *plot);
void plot_throughput(const struct plot *plot);
void plot_times(const struct plot *plot);
void plot_depth(const struct plot *plot);
void plot_seeks(const struct plot *plot);
void plot_heat(const struct plot *plot);
void plot_places(const struct plot *plot);
