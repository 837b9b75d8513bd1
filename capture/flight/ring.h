/* The ring holds the latest records of all CPUs, in time order and in bounded memory. */
#pragma once

#include <stdatomic.h>

#include "capture/flight/service.h"
#include "capture/output/chunk.h"
#include "capture/output/file_sink.h"
#include "capture/waits/waits.h"

#define RING_NAME_SLOTS 1024

struct ring_block {
	struct ring_block *next;
	atomic_uint references;
	size_t bytes;
	uint8_t records[CHUNK_BYTES];
};

/* The ring remembers a thread's name when it drops the note, since later events may need it. */
struct dropped_name {
	uint32_t pid;
	bool is_known;
	uint8_t name[PROCESS_NAME_BYTES];
};

/* The caller zeroes the ring and sets `max_bytes`. */
struct ring {
	uint64_t max_bytes;
	struct ring_block *oldest, *newest;
	size_t count;
	struct ring_block *spare;                   /* a list of blocks that hold nothing */
	struct dropped_name names[RING_NAME_SLOTS]; /* by pid */
};

/* A snapshot is the ring at one moment. Another thread may read and free it as the ring grows. */
struct ring_snapshot {
	struct ring_block *oldest;
	size_t count;
	size_t newest_bytes;
	struct dropped_name names[RING_NAME_SLOTS];
};

/* If the event is a note of a name, stores the name. */
void dropped_names_add(struct dropped_name names[RING_NAME_SLOTS], const struct event *event);

/* Takes all of the ring's memory now, and not as records arrive. */
int ring_reserve(struct ring *ring);
/* Returns whether adding the record would drop older ones. */
bool ring_is_full_for(const struct ring *ring, const uint8_t *record);
int ring_add(struct ring *ring, const uint8_t *record);
void ring_free(struct ring *ring);

void ring_take_snapshot(const struct ring *ring, struct ring_snapshot *snapshot);
/* Calls `visit` for each record, until it returns something other than 0. Returns that. */
int ring_snapshot_walk(const struct ring_snapshot *snapshot,
		       int (*visit)(void *arg, const uint8_t *record), void *arg);
void ring_snapshot_free(struct ring_snapshot *snapshot);

/* A dump is a snapshot of the ring, written as a capture of its own. */
struct flight_dump {
	struct file_sink_options files; /* the trouble's time is added to the name */
	struct context *context;
	struct waits *_Atomic waits; /* may be NULL */
	struct retention *retention; /* may be NULL */
	struct hook *hook;           /* may be NULL */
	enum dump_kind kind;
	struct trouble trouble;
	struct ring_snapshot snapshot;
	uint64_t since_ns; /* records up to this time are left out */
	uint64_t until_ns; /* every CPU's records are there up to this time */
};

/* Writes the dump, tells the user where it is, and then passes it to retention and the hook. */
int flight_dump_write(const struct flight_dump *dump, struct error *error);
