/* Who each thread was, from NAME.samples.jsonl. */
#pragma once

#include "formats/context/meta.h"

/* Describes a thread until one of these changes. Strings are sanitized, and NULL if unknown. */
struct task {
	uint32_t pid;
	uint32_t thread_group; /* 0 if unknown */
	uint64_t since_ns;     /* the sample before the one that first saw it so */
	const char *name;
	const char *user; /* a name, or else the number */
	const char *io_priority;
	const char *cgroup;
	const char *command; /* the role that its title names: "postgres: checkpointer" */
};

/* Returns what `pid` was at about that time, or NULL. The result lasts as long as the meta. */
const struct task *meta_task(struct meta *meta, uint32_t pid, uint64_t clock_ns);
