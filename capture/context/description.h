/* Builds NAME.meta.json, and the heading that it shares with the side files. */
#pragma once

#include "capture/context/context.h"
#include "capture/context/devices.h"

struct moment {
	int64_t clock_ns; /* 0 if it has not come */
	int64_t wall_ns;
	struct disk_counters *disks; /* one for each device; may be NULL */
};

/* One capture, or one dump of a flight recorder. */
struct capture_span {
	const struct moment *moments;        /* by enum context_moment */
	const struct context_losses *losses; /* may be NULL */
	const char *dump_reason;             /* may be NULL */
};

/* Each returns a new object, or NULL without memory. */

/* The keys that do not change while iocap runs. */
json_t *describe_machine(int root, const struct context_options *options,
			 const struct device_list *devices);
json_t *describe_heading(enum context_file kind, const struct capture_span *span);
json_t *describe_capture(const json_t *machine, const struct capture_span *span);
