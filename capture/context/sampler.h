/* The thread that writes NAME.samples.jsonl: threads, CPU time and disks, about once a second. */
#pragma once

#include "capture/context/devices.h"
#include "capture/context/journal.h"

struct sampler;

/* All but the journal is copied. */
struct sampler_options {
	int root;
	bool root_is_real; /* so that the kernel may be asked about the pids in it */
	const struct device_list *devices;
	struct journal *journal;
	int64_t start_ns; /* of the capture */
};

int sampler_start(struct sampler **sampler, const struct sampler_options *options);

/*
 * Has it take a last sample, and frees it. If that is not done by the deadline it returns false,
 * and the thread is left to its fate: the journal must then never be destroyed. Takes NULL.
 */
bool sampler_stop(struct sampler *sampler, int64_t deadline_ns);
