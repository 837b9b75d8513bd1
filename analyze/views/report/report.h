/* The report as a JSON document, which docs/report.md describes. */
#pragma once

#include <jansson.h>

#include "analyze/analysis.h"

#define REPORT_SCHEMA 1

/* Runs the analysis, which is good only for its warnings afterwards. The caller owns `root`. */
int report_build(json_t **root, struct analysis *analysis, bool with_charts, struct error *error);

/* The "trace.filter" of a report made with this filter. NULL without memory. */
json_t *report_describe_filter(const struct filter *filter);
