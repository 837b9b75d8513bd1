/* Reads the I/O counters and the limits in a cgroup's directory, of which `folder` is a descriptor.
 */
#pragma once

#include "capture/context/meta.h"
#include "formats/context/resources.h"

struct io_totals {
	uint64_t values[CGROUP_IO_COUNTERS];
};

bool cgroup_v2_is_mounted(int root);
/* Returns a descriptor of the root of cgroup v2, or -1. */
int cgroup_open_hierarchy(int root);

/* Fills one element for each device of the list. Returns a hash of all devices' counters. */
uint64_t cgroup_read_io_stat(int folder, const struct device_list *devices,
			     struct io_totals *totals);

/* Each returns a new value for a `cgroup` record, or NULL if there is nothing to say. */
json_t *cgroup_describe_limits(int folder);
json_t *cgroup_describe_io(int folder, const struct device_list *devices,
			   const struct io_totals *before, const struct io_totals *now);

/* Adds the disk's iocost settings to its `queue`, if that controller is on. `queue` may be NULL. */
void cgroup_describe_io_cost(int root, uint32_t device, json_t *queue);
