/* These read the pressure stalls, faults, swapping and dirty pages of the machine or a cgroup. */
#pragma once

#include <jansson.h>

#include "formats/context/resources.h"

/* Each fills in totals since boot, or since the cgroup was made. What the kernel lacks stays 0. */
void usage_read_machine(int root, struct usage *totals);
/* `folder` is a descriptor of the cgroup's directory. */
void usage_read_cgroup_pressure(int folder, struct usage *totals);
void usage_read_cgroup_memory(int folder, struct usage *totals);

/* Gives the record `counters`, for how far they moved if `before` is counted, and `levels`. */
void usage_describe(json_t *record, const struct usage *before, const struct usage *now);
/* Adds how far each counter rose. It leaves out those that did not. */
void describe_increases(json_t *object, const char *const *names, const uint64_t *before,
			const uint64_t *now, size_t count);
