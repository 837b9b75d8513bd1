/* The report as a JSON document, which docs/report.md describes. */
#pragma once

#include <jansson.h>

#include "analyze/trace_info.h"

#define REPORT_SCHEMA 1

struct report;

/* Returns NULL without memory. */
struct report *report_create(const struct trace_info *info, bool with_charts);
const struct view_ops *report_ops(const struct report *report);
/*
 * Returns the report of what has been read so far, or NULL without memory. It may be called between
 * any two steps. `warnings` holds those of the trace, and the report adds its own to them: pass a
 * copy, unless the trace has ended.
 */
json_t *report_snapshot(const struct report *report, struct warnings *warnings);
void report_free(struct report *report);

/* Returns the "trace.filter" of a report made with this filter, or NULL without memory. */
json_t *report_describe_filter(const struct filter *filter);
