/*
 * Records what each active cgroup did, and its limits and those of its ancestors (cgroup v2).
 *
 * A sample reads at most MAX_WATCHED_CGROUPS. Where there are more, the busiest stay watched, those
 * of threads that reach a disk join them at once, and the rest take turns.
 */
#pragma once

#include "capture/context/meta.h"
#include "capture/context/side_writer.h"

#define MAX_WATCHED_CGROUPS 192

struct cgroup_sampler;

/* The root, the devices and the writer must outlive it. Returns NULL without memory. */
struct cgroup_sampler *cgroup_sampler_create(int root, const struct device_list *devices,
					     struct side_writer *writer);
void cgroup_sampler_free(struct cgroup_sampler *sampler);

/* Tells it that a thread of this cgroup read or wrote so much since the last sample. */
void cgroup_sampler_add_activity(struct cgroup_sampler *sampler, const char *path, uint64_t bytes);
void cgroup_sampler_sample(struct cgroup_sampler *sampler);
