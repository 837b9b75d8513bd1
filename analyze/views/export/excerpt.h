/*
 * The events of the selected requests, as a trace of its own. Every lifecycle is whole: a request
 * brings its bios, their other pieces and the cache flushes that it waited for.
 */
#pragma once

#include "analyze/analysis.h"
#include "base/output.h"

/* Runs the analysis and writes a merged blktrace file. */
int excerpt_export(struct analysis *analysis, struct output *output, struct error *error);
