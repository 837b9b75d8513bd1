/* Holds chunks until every CPU has caught up, and gives out their records in time order. */
#pragma once

#include "capture/chunk.h"

struct merger;

/* A callback's result other than 0 ends the call that made it, which returns that. */
struct merger_options {
	size_t cpu_count, target_count;
	void *owner;
	/* A record that is refused stays in the merger. */
	int (*take_record)(void *owner, const uint8_t *record);
	/* Gets each chunk after its last record. The merger then frees it. */
	int (*take_chunk)(void *owner, const struct chunk *chunk);
};

struct merger *merger_create(const struct merger_options *options);
void merger_free(struct merger *merger);

/* Takes the chunk, which must not be empty. */
void merger_add(struct merger *merger, struct chunk *chunk);
int merger_advance(struct merger *merger, uint64_t until_ns);
/* Passes on each chunk that has been begun, cut to the records taken, and drops all else. */
int merger_cut(struct merger *merger);
