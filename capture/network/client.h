/* Sends a capture to `iocap -l` or `blktrace -l`. */
#pragma once

#include "capture/output/sink.h"
#include "capture/targets.h"

/* Everything pointed to must outlive the sink. */
struct client_options {
	const char *host;
	unsigned port;
	const struct targets *targets;
	size_t cpu_count;
};

int client_sink_open(struct sink **sink, const struct client_options *options, struct error *error);
