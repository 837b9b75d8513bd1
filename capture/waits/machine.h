/*
 * Tracepoints give numbers and addresses. These tables turn them into the names that an analysis on
 * another machine needs. `root` is a descriptor of the folder that holds proc and sys.
 */
#pragma once

#include "capture/system/targets.h"
#include "formats/events/codec.h"

/* A flight recorder runs for months, so the pool takes no more stacks or names than this. */
#define MAX_POOLED 65536

/* The caller zeroes this and sets the first two members. */
struct symbols {
	int root;
	struct stack_pool *pool;
	bool is_loaded;
	struct symbol *list; /* by address */
	size_t count, capacity;
	char *names;
	size_t names_bytes, names_capacity;
	struct map stacks; /* by the hash of their addresses */
};

/* Tells whether kallsyms exists and shows addresses. It reads only the start. */
bool symbols_are_readable(int root);
/* Takes the kernel's return addresses, each `long_bytes` long. Returns NULL if it cannot. */
const struct stack *symbols_stack(struct symbols *symbols, const uint8_t *addresses, size_t count,
				  size_t long_bytes);
/* Returns the stack that /proc shows for a sleeping thread, or NULL. */
const struct stack *symbols_stack_of_thread(struct symbols *symbols, uint32_t pid);
/* The table can be used again, and then reads kallsyms anew. */
void symbols_free(struct symbols *symbols);

struct traced_thread {
	struct side_thread identity;
	uint64_t asleep_since_ns; /* 0 unless it is in an uninterruptible sleep */
};

/* The caller zeroes this, sets the first two members and calls thread_table_begin(). */
struct thread_table {
	int root;
	struct stack_pool *pool;
	bool has_proc;      /* /proc shows the pids that the kernel traces */
	uint32_t hierarchy; /* the one whose cgroups control block I/O; 0 is cgroup v2 */
	struct map threads;
	struct map cgroups; /* their paths, by id */
};

void thread_table_begin(struct thread_table *table);
/* Asks /proc about a thread that it has not met. Returns NULL for pid 0, and without memory. */
struct traced_thread *thread_table_get(struct thread_table *table, uint32_t pid);
/* Adds a thread that is like `parent`, which may be NULL. */
void thread_table_fork(struct thread_table *table, const struct traced_thread *parent, uint32_t pid,
		       uint64_t clone_flags);
/* Moves the thread, and with a process's first thread all the others. */
void thread_table_move(struct thread_table *table, struct traced_thread *thread,
		       const char *cgroup);
void thread_table_remove(struct thread_table *table, uint32_t pid);
/* Returns the pool's copy of the path, or NULL. */
const char *thread_table_add_cgroup(struct thread_table *table, uint64_t id, const char *path);
void thread_table_free(struct thread_table *table);

/* These are the threads that /proc shows in an uninterruptible sleep. A zeroed list is empty. */
struct sleepers {
	struct sleeper {
		uint32_t pid;
		uint64_t switches;
	} * list;
	size_t count, capacity;
};

void sleepers_find(struct sleepers *sleepers, int root);
/* Keeps those that have slept without a break since they were found. */
void sleepers_confirm(struct sleepers *sleepers, int root);

/* What a device number stands for. */
struct device_place {
	uint32_t disk;         /* the whole disk; 0 if it is no block device */
	uint64_t first_sector; /* on that disk */
	bool holds_files;      /* it is a block device, or the number of a btrfs */
};

/* The caller zeroes this and sets `targets`. */
struct device_table {
	const struct targets *targets;
	struct map places;
};

struct device_place device_table_place(struct device_table *table, uint32_t device);
/* Returns the target in whose trace that I/O shows, or NULL. */
const struct target *device_table_target(const struct device_table *table, uint32_t disk,
					 uint64_t sector, uint32_t bytes);
/* Finds the disk at host:channel:id:lun and its block size. Both are 0 if there is none. */
uint32_t device_table_scsi_disk(const struct device_table *table, const uint64_t address[4],
				uint32_t *block_bytes);
uint32_t device_table_named_disk(const struct device_table *table, const char *name);
/* The table can be used again, and then asks sysfs anew. */
void device_table_free(struct device_table *table);
