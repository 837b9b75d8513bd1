/* The file systems on the traced devices. */
#pragma once

#include "capture/context/devices.h"
#include "capture/context/journal.h"

/* One whose files give a made-up device number, as those of btrfs do. */
struct disguised_mount {
	uint64_t id;
	uint32_t made_up_device;
	uint32_t device;
};

struct mounts {
	const struct device_list *devices;
	struct disguised_mount disguised[64];
	size_t disguised_count;
};

/* Adds a note to the journal for each file system whose extents cannot be used. */
void mounts_read(struct mounts *mounts, int root, struct journal *journal);

/* The device that a file is on, or 0 if its I/O does not reach the trace. `mount_id` may be 0. */
uint32_t mounts_find_device(const struct mounts *mounts, uint32_t file_device, uint64_t mount_id);
