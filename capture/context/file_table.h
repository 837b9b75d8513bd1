/*
 * The files that have been seen open, and their extents. A file is followed after it is closed,
 * because buffered data gets its place on the disk only when it is written back.
 */
#pragma once

#include "capture/context/fiemap.h"
#include "capture/context/mounts.h"

#define DEFAULT_MAX_FILES 200000
#define MAX_EXTENTS_IN_ALL 2000000

struct file_table;

/* Everything pointed to must outlive the table. */
struct file_table_options {
	int root;
	const struct mounts *mounts;
	struct journal *journal;
	int64_t start_wall_ns; /* of the capture */
	size_t most_files;
	int (*read_layout)(int fd, struct file_layout *layout); /* fiemap_read(), but in tests */
};

/* How a process holds a file. */
struct file_link {
	uint32_t pid;
	char name[48]; /* beneath /proc/PID: "fd/3" or "map_files/400000-452000" */
};

struct file_table *file_table_create(const struct file_table_options *options);
void file_table_free(struct file_table *table);

/* Within a round each file is examined at most once. */
void file_table_begin_round(struct file_table *table, int64_t now_ns);

/* Whether files that give this device number are on a traced device. */
bool file_table_covers(const struct file_table *table, uint32_t device);

/*
 * Records what is new about the file behind the link, which was opened after `since_ns`. Returns
 * its id, or 0 if it is no regular file on a traced device.
 */
uint64_t file_table_look(struct file_table *table, const struct file_link *link, int64_t since_ns);

/*
 * Looks again at the files that are changing and at a share of the rest, open or not. Every so many
 * files it calls `carry_on`, which may pause, and which ends the work by returning false.
 */
void file_table_revisit(struct file_table *table, bool (*carry_on)(void *arg), void *arg);

/* For a new page of the journal. */
void file_table_repeat(struct file_table *table);
