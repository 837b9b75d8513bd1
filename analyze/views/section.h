/*
 * A section listens to one pass over the trace and then adds its keys to the report's JSON
 * document. Every renderer, and `diff`, works from that document alone.
 */
#pragma once

#include <jansson.h>

#include "analyze/analysis.h"
#include "analyze/views/view.h"

struct report_section {
	/*
	 * Adds its listeners to analysis->tracker. Returns its state, or NULL without memory.
	 * A section that needs no state leaves this and `destroy` NULL.
	 */
	void *(*create)(struct analysis *analysis);
	/*
	 * Called after the run, in the order of the sections' table; it may
	 * read earlier sections' keys.
	 */
	int (*describe)(void *state, struct report_document *document);
	void (*destroy)(void *state);
	bool for_charts_only; /* too bulky or costly for any report but the HTML one */
};

/* Whether the filter leaves out some of what a device was doing at a time. */
static inline bool report_is_partial(const struct analysis *analysis)
{
	const struct filter *filter = &analysis->filter;

	return filter->names.count || filter->pid_count || filter->ops;
}
