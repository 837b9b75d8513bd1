/* The view of `ioparse top`, and the grouping of threads into its rows. */
#pragma once

#include "analyze/party.h"
#include "analyze/views/usage.h"
#include "base/map.h"
#include "formats/context/meta.h"

enum grouping {
	GROUP_BY_PROCESS, /* by thread where thread groups are unknown */
	GROUP_BY_THREAD,
	GROUP_BY_NAME,
	GROUP_BY_USER,
	GROUP_BY_CGROUP,
};

/* The names are in the order of the enum, and end with NULL. */
extern const char *const grouping_names[];

/* These continue enum io_order. Those from ORDER_RCHAR on need the capture's samples. */
enum process_order {
	ORDER_DEVICE = IO_ORDER_COUNT,
	ORDER_WAIT,
	ORDER_RCHAR,
	ORDER_WCHAR,
	ORDER_DIRTIED,
	ORDER_CANCELLED,
};

#define PROCESS_ORDER_NAMES                                                                        \
	IO_ORDER_NAMES, "device", "wait", "rchar", "wchar", "dirtied", "cancelled"

/* Returns NULL without memory. */
void *top_create(const struct trace_info *info, struct output *output,
		 const struct usage_options *options, enum grouping grouping);
extern const struct view_type top_view;

#define NO_PID INT64_C(-1)

/* What is unknown, or is not shared by the threads of such a group, is NULL or NO_PID. */
struct process_group {
	int64_t pid;
	const char *name, *user, *io_priority, *cgroup, *command;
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
 * Returns the record of the thread's group at that time on the trace's own clock, or NULL without
 * memory. `thread` is NULL for I/O whose submitter is unknown.
 */
void *process_groups_find(struct process_groups *groups, const struct process *thread,
			  uint64_t clock_ns);
void process_groups_free(struct process_groups *groups, void (*free_record)(void *record));
