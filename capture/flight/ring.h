/* The latest records of all CPUs, in time order and bounded memory. */
#pragma once

#include <stdatomic.h>

#include "capture/chunk.h"

#define RING_NAME_SLOTS 1024

struct ring_block {
	struct ring_block *next;
	atomic_uint holders;
	size_t bytes;
	uint8_t records[CHUNK_BYTES];
};

/* The name of a thread whose note has been dropped, though its events may not have been. */
struct dropped_name {
	uint32_t pid;
	bool is_known;
	uint8_t name[PROCESS_NAME_BYTES];
};

/* Zero it and set `most_bytes`. */
struct ring {
	uint64_t most_bytes;
	struct ring_block *oldest, *newest;
	size_t count;
	struct dropped_name names[RING_NAME_SLOTS]; /* by pid */
};

/* The ring at one moment. Another thread may read and release it while the ring turns. */
struct snapshot {
	struct ring_block *oldest;
	size_t count;
	size_t newest_bytes;
	struct dropped_name names[RING_NAME_SLOTS];
};

/* Whether adding the record would drop others. */
bool ring_is_full_for(const struct ring *ring, const uint8_t *record);
int ring_add(struct ring *ring, const uint8_t *record);
void ring_free(struct ring *ring);

void ring_snapshot(const struct ring *ring, struct snapshot *snapshot);
/* Calls `visit` for each record, until it returns something other than 0. Returns that. */
int snapshot_walk(const struct snapshot *snapshot, int (*visit)(void *arg, const uint8_t *record),
		  void *arg);
void snapshot_free(struct snapshot *snapshot);
