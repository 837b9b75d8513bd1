/* Why some requests were slow, as a JSON document. docs/findings.md lists its keys. */
#pragma once

#include <jansson.h>

#include "analyze/analysis.h"

#define EXPLAIN_SCHEMA 1

/* Runs the analysis, and explains request `id` or, if that is 0, the `slowest`. */
int explain_build(json_t **root, struct analysis *analysis, uint64_t id, size_t slowest,
		  struct error *error);
