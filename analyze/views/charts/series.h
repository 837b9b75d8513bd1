/* The figures that are drawn as lines and areas: rates by the second, mean times and depths. */
#pragma once

#include <jansson.h>

#include "analyze/stats/timeline.h"
#include "analyze/track/block/lifecycle.h"

/*
 * { KEY: [a number or null for each column] }, without the series that have nothing to show; or
 * NULL without memory. The last column ends at `end_ns`.
 */
json_t *chart_series(const struct timeline *timeline, const struct device *device, int64_t end_ns);
