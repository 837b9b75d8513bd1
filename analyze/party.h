/*
 * A party is what a finding blames or defends. All processes of one name are one party, so that a
 * database's hundred backends are one victim, unless their cgroups or their roles differ.
 */
#pragma once

#include <jansson.h>

#include "analyze/track/records.h"
#include "base/map.h"
#include "base/util.h"

struct meta;

enum party_kind {
	PARTY_PROCESS,
	PARTY_WORKER,  /* It submits I/O for others: a kworker, dm-crypt's thread, or `sync`. */
	PARTY_JOURNAL, /* It writes a file system's log or metadata. */
	PARTY_ARRAY,   /* An md array's own thread, such as md0_raid5. */
	PARTY_RESYNC,  /* An md array's resync, check or rebuild. */
	PARTY_SWAP,    /* kswapd */
};

/* The strings are sanitized, and last as long as the capture's meta. */
struct party {
	char name[PROCESS_NAME_BYTES + 1]; /* "rsync", "kworker", "pid 42" or "(unknown)" */
	const char *cgroup;                /* the whole path; NULL if unknown */
	const char *command;               /* the role, "postgres: checkpointer"; or NULL */
	enum party_kind kind;
	uint32_t index; /* dense from 0 within one `struct parties`, for arrays */
	bool is_known;  /* false for I/O whose submitter the trace does not name */
};

/* Fills in the thread group, program, cgroup and role that the samples give for that time. */
void process_read_context(struct process *process, struct meta *meta, uint64_t clock_ns);
/* Describes a thread that only the samples know of. Its `index` is meaningless. */
struct process process_from_samples(struct meta *meta, uint32_t pid, uint64_t clock_ns);

/* Tells the kernel's own threads from the rest, by a thread's name. */
enum party_kind party_kind_of(const char *name);
/* Returns the process's party as a value, with no index. */
struct party party_from_process(const struct process *process);
/* Returns a hash that is the same for all the processes of one party. */
uint64_t party_key(const struct party *party);

/* The parties that one view has met. Each is stored once, so pointers compare. Zeroed is empty. */
struct parties {
	const struct party **by_process;
	size_t capacity;
	struct map by_key;
	struct map by_name; /* the first party of each name */
};

/* These three return a party that lasts as long as the table, or NULL without memory. */
const struct party *parties_find(struct parties *parties, const struct party *like);
const struct party *parties_add_process(struct parties *parties, const struct process *process);

/* The process must come from a record, since the answer is cached by its index. */
static inline const struct party *party_of(struct parties *parties, const struct process *process)
{
	if (likely(process->index < parties->capacity && parties->by_process[process->index]))
		return parties->by_process[process->index];
	return parties_add_process(parties, process);
}

void parties_free(struct parties *parties);

struct title {
	char text[128];
};

/* Shortens a cgroup's path to "orders.service", "docker 3f2a9c1b7d4e" or "pod 1a2b3c4d". */
struct title cgroup_title(const char *path);
/* Whether a shell pattern matches the cgroup or one above it, by path, name or short title. */
bool cgroup_matches(const char *pattern, const char *path);

/* Returns "rsync", "java (shop.scope)" or "postgres: checkpointer". */
struct title party_title(const struct party *party);

/*
 * Adds the keys `KEY`, `KEY_cgroup` and `KEY_command` to an object, as tree_add() does. All three
 * are null if `party` is NULL.
 */
void party_put(json_t **object, const char *key, const struct party *party);
/* Returns the title of the party that party_put() stored under `key`, or "" if there is none. */
struct title party_title_at(const json_t *object, const char *key);
