/* The view of `ioparse requests`, which prints a row for each request. */
#pragma once

#include "analyze/views/view.h"
#include "render/table.h"

struct requests_options {
	enum format format;
	size_t slowest;         /* only this many, at the end and slowest first; 0 for all */
	int64_t min_latency_ns; /* TIME_ABSENT also keeps those whose latency is unknown */
	bool unfinished_only;
	const struct table_constants *constants; /* may be NULL */
};

/* Returns NULL without memory. */
void *requests_create(const struct trace_info *info, struct output *output,
		      const struct requests_options *options);
extern const struct view_type requests_view;
