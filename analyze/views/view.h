/* The two shapes that a view takes: one that writes as it reads, and a section of the report. */
#pragma once

#include <jansson.h>

#include "analyze/trace_info.h"

/* A view of this type writes its output as the batches arrive. */
struct view_type {
	struct view_ops ops;
	/* Writes what remains after the last batch. Returns 0 or a negative errno. */
	int (*finish)(void *view);
	void (*free)(void *view);
};

/* The report while its sections describe themselves. Renderers and `diff` read only `root`. */
struct report_document {
	json_t *root;
	/* This maps a device's index to its object in "devices", or to NULL if it is left out. */
	json_t **devices;
	const struct trace_info *info;
	struct warnings *warnings; /* sections add theirs here, not to `info` */
};

/* A section that reads no records sets only `describe`. */
struct section {
	/* Returns the section's state, or NULL without memory. */
	void *(*create)(const struct trace_info *info);
	struct view_ops ops;
	/* Adds its keys to the document. It may read those of the sections before it. */
	int (*describe)(const void *state, struct report_document *document);
	void (*free)(void *state);
	bool for_charts_only; /* too bulky or costly for any report but the HTML one */
};

/* Applies all of the filter but its time window. */
static inline bool filter_selects_any_time(const struct filter *filter,
					   const struct request *request)
{
	return !filter->narrows || filter_selects_io(filter, request->device, &request->origin,
						     request->process, request->op);
}

/* I/O that passes through several selected devices is counted only at the highest of them. */
static inline bool origin_is_counted_above(const struct filter *filter, const struct origin *origin)
{
	return origin_is_traced(origin) && filter_selects_device(filter, origin->upper);
}
