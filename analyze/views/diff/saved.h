/* Reports that `ioparse report --format json` saved earlier. */
#pragma once

#include <jansson.h>

#include "analyze/analysis.h"

/*
 * Returns 1 with the report, which the caller owns, less the devices that the filter leaves out.
 * Returns 0 if `name` is no JSON document, having consumed none of it; or a negative errno.
 */
int saved_report_load(json_t **report, const char *name, const struct analysis_options *options,
		      struct error *error);
