/* The formats in which `ioparse export` writes a trace for other tools. */
#pragma once

#include "analyze/views/view.h"
#include "base/error.h"
#include "base/output.h"

struct exporter {
	/* Returns NULL without memory. The view keeps `error`, to report failures in it. */
	void *(*create)(const struct trace_info *info, struct output *output, struct error *error);
	struct view_type type;
};

/*
 * This writes the events of the selected requests as one merged blktrace file. A request brings its
 * bios, their other pieces and the cache flushes that it waited for, so every lifecycle is whole.
 */
extern const struct exporter blktrace_exporter;
/* This writes the selected I/O as it was submitted, as an iolog for fio to replay. */
extern const struct exporter fio_exporter;
/* This writes requests and each device's depth as the Trace Event JSON that Perfetto opens. */
extern const struct exporter perfetto_exporter;
