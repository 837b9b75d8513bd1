/* FIEMAP tells where a file's data lies on its file system's device. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/context/side_writer.h"

#define MAX_EXTENTS_OF_A_FILE 65536

struct sector_range {
	uint64_t sector;
	uint32_t sectors;
};

struct range_list {
	struct sector_range *ranges;
	size_t count, capacity;
};

struct file_layout {
	struct range_list extents; /* in no order */
	bool delayed;              /* some of its data has no place yet */
	bool cut;                  /* it has more extents than are kept */
};

int range_list_add(struct range_list *list, uint64_t sector, uint64_t sectors);

/* Returns whether this kind of file system gives extents as addresses on its device. */
bool fiemap_trusts(const char *file_system);

/*
 * Replaces the layout, without forcing a sync. `fd` may be opened with O_PATH. Returns -EOPNOTSUPP
 * if the file's extents are not addresses on the device.
 */
int fiemap_read(int fd, struct file_layout *layout);

/* The extent log writes only the changes to a file's extents into the side file. */
struct extent_change {
	struct side_writer *writer;
	uint64_t file;
	int64_t since_ns; /* the change came after this */
	int64_t now_ns;   /* and before this */
};

/*
 * `logged` is what the side file already holds, in order of sector. This writes a "release" for
 * each range that is no longer wholly in `extents`, and a "claim" for what is new. It sorts
 * `extents`.
 */
int extent_log_update(struct range_list *logged, struct range_list *extents,
		      const struct extent_change *change);
void extent_log_release_all(struct range_list *logged, const struct extent_change *change);
/* Writes the current state again, for a new segment of the side file. */
void extent_log_repeat(const struct range_list *logged, const struct extent_change *change);
