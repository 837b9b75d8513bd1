/* Why some requests were slow, as a JSON document. docs/findings.md lists its keys. */
#pragma once

#include <jansson.h>

#include "analyze/trace_info.h"

#define EXPLAIN_SCHEMA 1

struct explain_collector;

extern const struct view_ops explain_ops;

/*
 * Explains request `id` or, if that is 0, the `slowest` that the filter selects. Returns NULL
 * without memory.
 */
struct explain_collector *explain_create(const struct trace_info *info, uint64_t id,
					 size_t slowest);
/* Explains these requests and no others. Call it before the pass; the array must outlive that. */
void explain_select(struct explain_collector *collector, const uint64_t *sorted_ids, size_t count);
/* Describes those of the requests that have ended so far. Returns NULL without memory. */
json_t *explain_describe(const struct explain_collector *collector, const struct trace_info *info);
void explain_free(struct explain_collector *collector);
