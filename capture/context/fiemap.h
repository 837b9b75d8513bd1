/* Where a file's data lies on its file system's device. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_EXTENTS_OF_A_FILE 65536

struct range {
	uint64_t sector;
	uint32_t sectors;
};

struct range_list {
	struct range *ranges;
	size_t count, capacity;
};

struct file_layout {
	struct range_list extents; /* in no order */
	bool delayed;              /* some of its data has no place yet */
	bool cut;                  /* it has more extents than are kept */
};

int range_list_add(struct range_list *list, uint64_t sector, uint64_t sectors);

/* Whether the extents of this kind of file system are addresses on the device that it is on. */
bool fiemap_trusts(const char *file_system);

/*
 * Replaces the layout, without forcing a sync. `fd` may be opened with O_PATH. Returns -EOPNOTSUPP
 * if its extents would not be such addresses.
 */
int fiemap_read(int fd, struct file_layout *layout);
