/* Requests on lanes, and each device's depth, as the Trace Event JSON that Perfetto opens. */
#pragma once

#include "analyze/analysis.h"
#include "base/output.h"

/* Runs the analysis and writes the document as it goes. */
int perfetto_export(struct analysis *analysis, struct output *output, struct error *error);
