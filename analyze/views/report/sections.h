/* The sections in this folder, in the order in which they are described. */
#pragma once

#include "analyze/stats/histogram.h"
#include "analyze/views/section.h"

extern const struct report_section frame_section;
extern const struct report_section statistics_section;
extern const struct report_section load_section;
extern const struct report_section stack_section;
extern const struct report_section verdict_section;
extern const struct report_section trust_section;

/* Returns { count, min, mean, p50, p90, p99, p999, max }, or NULL without memory. */
json_t *histogram_summary(const struct histogram *histogram);
/* Returns [{ from, to, count }], with a row for each power of two from the minimum to the maximum.
 */
json_t *histogram_octaves(const struct histogram *histogram);
