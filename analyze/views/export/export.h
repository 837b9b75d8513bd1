/* The formats in which `ioparse export` writes a trace for other tools. */
#pragma once

#include "analyze/analysis.h"
#include "base/output.h"

/*
 * Writes the events of the selected requests as one merged blktrace file. A request brings its
 * bios, their other pieces and the cache flushes that it waited for, so every lifecycle is whole.
 */
int excerpt_export(struct analysis *analysis, struct output *output, struct error *error);
/* Writes the selected I/O as it was submitted, as an iolog for fio to replay. */
int replay_export(struct analysis *analysis, struct output *output, struct error *error);
/* Writes requests and each device's depth as the Trace Event JSON that Perfetto opens. */
int perfetto_export(struct analysis *analysis, struct output *output, struct error *error);
