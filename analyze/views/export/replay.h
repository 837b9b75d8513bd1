/* The selected I/O as it was submitted, for fio to submit again. */
#pragma once

#include "analyze/analysis.h"
#include "base/output.h"

/* Runs the analysis and writes an iolog. */
int replay_export(struct analysis *analysis, struct output *output, struct error *error);
