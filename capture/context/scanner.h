/* These write NAME.files.jsonl: which files were open, who held them and where they lie. */
#pragma once

#include <sys/types.h>

#include "capture/context/extents.h"
#include "capture/context/meta.h"
#include "capture/context/side_writer.h"

/* The mounts are the file systems on the traced devices. */

/* The files of some mounts, such as btrfs's, give an anonymous device number. */
struct anonymous_mount {
	uint64_t id;
	uint32_t anonymous_device;
	uint32_t device;
};

struct mounts {
	const struct device_list *devices;
	struct anonymous_mount anonymous[64];
	size_t anonymous_count;
};

/* Reads the mounts. Any writer gets a note for each file system whose extents cannot be used. */
void mounts_read(struct mounts *mounts, int root, struct side_writer *writer);

/* Returns the device that a file is on, or 0 if its I/O is not traced. `mount_id` may be 0. */
uint32_t mounts_find_device(const struct mounts *mounts, uint32_t file_device, uint64_t mount_id);

/*
 * The file table holds the files that were seen open, and their extents. It follows a file after it
 * is closed, because buffered data gets its place on the disk only when it is written back.
 */

#define DEFAULT_MAX_FILES 200000
#define MAX_EXTENTS_IN_ALL 2000000

struct file_table;

/* Everything pointed to must outlive the table. */
struct file_table_options {
	int root;
	const struct mounts *mounts;
	struct side_writer *writer;
	int64_t start_wall_ns; /* of the capture */
	size_t max_files;
	int (*read_layout)(int fd, struct file_layout *layout); /* fiemap_read(), except in tests */
};

/* A link in /proc is how a process holds a file. */
struct file_link {
	uint32_t pid;
	char name[48]; /* beneath /proc/PID: "fd/3" or "map_files/400000-452000" */
};

struct file_table *file_table_create(const struct file_table_options *options);
void file_table_free(struct file_table *table);

/* Within a round each file is examined at most once. */
void file_table_begin_round(struct file_table *table, int64_t now_ns);

/* Returns whether files with this device number are on a traced device. */
bool file_table_covers(const struct file_table *table, uint32_t device);

/*
 * Records what is new about the file behind the link, which was opened after `since_ns`. Returns
 * its id, or 0 if it is no regular file on a traced device.
 */
uint64_t file_table_examine(struct file_table *table, const struct file_link *link,
			    int64_t since_ns);

/*
 * Examines the files that are changing and a share of the rest, open or not. It calls
 * `should_continue` at intervals, which may pause, and stops if that returns false.
 */
void file_table_revisit(struct file_table *table, bool (*should_continue)(void *arg), void *arg);

/* Writes the current state again, for a new segment of the side file. */
void file_table_repeat(struct file_table *table);

/* The holder scan reads descriptors and mappings, and records who holds which file. */

/* A round reads at most this many of one process's descriptors, so as not to delay the rest. */
#define MAX_DESCRIPTORS_IN_A_ROUND 2048

struct holders;

/* The table and the writer must outlive the result. */
struct holders *holders_create(int root, struct file_table *table, struct side_writer *writer);
void holders_free(struct holders *holders);

/*
 * Scans the processes that are new or have done I/O, calling `should_continue` after each. Returns
 * true if some process has descriptors left for the next round.
 */
bool holders_scan(struct holders *holders, int64_t now_ns, bool (*should_continue)(void *arg),
		  void *arg);

/* Between rounds, this scans the latest processes, which may be gone by the next. */
void holders_scan_newest(struct holders *holders);

/* Returns whether some process's descriptors have not all been read even once. */
bool holders_are_behind(const struct holders *holders);

/* Makes the next round record every holder again, for a new segment of the side file. */
void holders_forget(struct holders *holders);

/*
 * The scanner writes NAME.files.jsonl. It is a child process because FIEMAP can sleep
 * uninterruptibly on the disk that has hung, and a process cannot exit while one of its threads
 * does that.
 */
struct scanner {
	pid_t pid; /* 0 unless it runs */
	int channel;
};

struct scanner_options {
	int root;
	const struct device_list *devices;
	struct side_writer *writer;
	int64_t start_wall_ns; /* of the capture */
};

int scanner_start(struct scanner *scanner, const struct scanner_options *options);

/* Asks the scanner to do a last round and exit. Both calls do nothing if it is not running. */
void scanner_ask_to_stop(const struct scanner *scanner);
/* Returns false if the scanner died, or had not ended by the deadline and was killed. */
bool scanner_wait(struct scanner *scanner, int64_t deadline_ns);
