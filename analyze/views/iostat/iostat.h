/* The view of `ioparse iostat`, which prints each device's rates by interval. */
#pragma once

#include "analyze/views/view.h"
#include "formats/context/samples.h"
#include "render/table.h"

/* The names end with NULL, and the first is the default. */
extern const char *const iostat_style_names[];

struct iostat_options {
	int64_t interval_ns;
	int style; /* an index into iostat_style_names */
	enum format format;
	bool partitions;
};

/* Returns NULL without memory. */
void *iostat_create(const struct trace_info *info, struct output *output,
		    const struct iostat_options *options);
extern const struct view_type iostat_view;

/*
 * Returns the share of all CPUs' time that was iowait, from 0 to 100, between two times on the
 * trace's own clock, or NAN where no sample covers them. Samples are about a second apart, and a
 * shorter interval gets the figure of the second around it. Intervals must be asked for in order.
 */
double iowait_percent(struct samples *samples, uint64_t from_ns, uint64_t to_ns);
