/* Targets are the devices to trace, found from the paths that the user named. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define TARGET_NAME_BYTES 32
#define MAX_HOLDERS 64

/* Device numbers are in the kernel's encoding. */
struct target {
	uint32_t number; /* what its records carry */
	uint32_t disk;   /* what tracepoints carry: a partition's is its whole disk */
	uint64_t first_sector, end_sector; /* on that disk; a whole disk ends at UINT64_MAX */
	uint32_t holders[MAX_HOLDERS];     /* the volumes on a partition; 0 ends them */
	char name[TARGET_NAME_BYTES];      /* the kernel's, fit for a file name */
	bool is_hidden;                    /* a path of an NVMe namespace, which sysfs leaves out */
};

/* The caller zeroes this and sets `root`, a descriptor of the folder that holds proc and sys. */
struct targets {
	int root;
	bool stack_ends_at_partitions; /* or else the disk beneath a partition takes its place */
	bool has_foreign_paths; /* the NVMe paths of other namespaces could not be told apart */
	struct target *list;
	size_t count, capacity;
};

static inline bool target_is_whole(const struct target *target)
{
	return target->end_sector == UINT64_MAX;
}

/*
 * Adds a block device, or the devices that hold a file or folder. With `stack`, it also adds all
 * devices beneath them. Nothing is traced twice, so a disk replaces its partitions.
 */
int targets_add_path(struct targets *targets, const char *path, bool stack, struct error *error);
int targets_add_device(struct targets *targets, uint32_t number, bool stack);
void targets_free(struct targets *targets);

/* Returns NULL if no target has this number. */
const struct target *targets_find(const struct targets *targets, uint32_t number);
bool target_exists(const struct targets *targets, const struct target *target);
/* Returns the target that a write to `path` would reach, or NULL. */
const struct target *targets_beneath_path(const struct targets *targets, const char *path);
/* Lists the names, as in "sda and sdb" or "sda, sdb, sdc, sdd and 3 more". */
void targets_describe(const struct targets *targets, char *text, size_t size);
