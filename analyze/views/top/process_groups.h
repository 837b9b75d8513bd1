/* Sorts threads into the rows of `top`, by what the trace and the capture's samples say of them. */
#pragma once

#include "analyze/track/block/lifecycle.h"
#include "base/map.h"
#include "formats/context/meta.h"

enum grouping {
	GROUP_BY_PROCESS, /* by thread where thread groups are unknown */
	GROUP_BY_THREAD,
	GROUP_BY_NAME,
	GROUP_BY_USER,
	GROUP_BY_CGROUP,
};

/* In the order of the enum, and then NULL. */
extern const char *const grouping_names[];

#define NO_PID INT64_C(-1)

/* What is unknown, or is not shared by the threads of such a group, is NULL or NO_PID. */
struct process_group {
	int64_t pid;
	const char *name, *user, *io_priority, *cgroup;
	uint32_t order; /* of first appearance */
};

struct process_groups {
	/* Set these three in a zeroed struct. */
	enum grouping grouping;
	struct meta *meta;
	size_t record_bytes; /* of the caller's struct, which begins with a struct process_group */

	struct map records;
	struct string_pool names;
};

/*
 * The record of the thread's group at that time, on the trace's own clock; NULL without memory.
 * `thread` is NULL for I/O whose submitter is unknown.
 */
void *process_groups_find(struct process_groups *groups, const struct process *thread,
			  uint64_t clock_ns);
/* `release` must free the record. */
void process_groups_free(struct process_groups *groups, void (*release)(void *record));

/* A thread that only the samples know of, in the form that filters and groups take. */
struct process sampled_thread(struct meta *meta, uint32_t pid, uint64_t clock_ns);
