/*
 * One device's columns as JSON, for the HTML renderer alone:
 *
 * { start_ns, end_ns, owners: [{ process, op }], levels: [LEVEL] }, the finest level first
 * LEVEL = { width_ns, columns, series: { KEY: [a number or null for each column] },
 *           heat: { from_ns, to_ns, rows, most, counts: [[a count for each row] for each column] },
 *           places: { from_sector, to_sector, rows, owners: [a string for each column] } }
 *
 * Rows run upwards, and those of `heat` are even on a log scale. In `places` a row's character is
 * a digit that indexes `owners`, '+' for any other owner, or a space. Trailing empty rows are left
 * out. The last column takes whatever remains: from half a width to one and a half.
 */
#pragma once

#include <jansson.h>

#include "analyze/views/charts/owners.h"
#include "analyze/views/charts/recorder.h"

/* Owners with a colour of their own. */
#define CHART_MAX_OWNERS 8

/*
 * Coarsens the recorder's timeline as it goes, until the charts should take no more than `bytes`
 * of the page. Returns NULL without memory.
 */
json_t *chart_describe(struct chart_recorder *recorder, const struct owners *owners, int64_t end_ns,
		       size_t bytes);
