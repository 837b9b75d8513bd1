/* Gathers the trackers' records into batches, and hands each batch to the views. */
#pragma once

#include "analyze/track/records.h"
#include "base/util.h"
#include "base/workers.h"

#define MAX_VIEWS 32
/* A batch of this size is still in the CPU's cache when the last view reads it. */
#define BATCH_BYTES (64 * 1024)
#define MIN_RECORD_BYTES 64
#define MAX_BATCH_RECORDS (BATCH_BYTES / MIN_RECORD_BYTES)
#define MAX_PENDING_BATCHES 32

struct batch_store {
	struct batch batch;
	char *bodies;
	size_t body_capacity;
	struct record records[MAX_BATCH_RECORDS];
	const struct request *ended[MAX_BATCH_RECORDS];
};

/* What the views said after a batch. */
struct batch_reply {
	int failure;
	int64_t snapshot_due_ns;
};

/*
 * The trackers hear the reply to a batch at the next sync, or else MAX_PENDING_BATCHES later. They
 * wait as long when no other thread consumes it, so that snapshots are the same at any thread
 * count.
 */
struct publisher {
	unsigned wanted; /* the kinds of record that some view needs */
	int failure;     /* the first error of a view or a tracker; no batch follows it */
	int64_t snapshot_due_ns;
	/* These are the unused parts of the store that is being filled. */
	struct record *next_record;
	const struct request **next_ended;
	char *next_body;
	size_t room;
	struct batch_store *filling; /* NULL between batches */
	uint64_t sent, heard;

	struct batch_store *stores[MAX_PENDING_BATCHES];
	size_t view_count;
	struct subscriber {
		const struct view_ops *ops;
		void *view;
	} views[MAX_VIEWS];
	struct job_queue jobs;
	int view_failure; /* Only the jobs touch this. */
	struct batch_reply replies[MAX_PENDING_BATCHES];
};

void publisher_init(struct publisher *publisher);
int publisher_add_view(struct publisher *publisher, const struct view_ops *ops, void *view);
/* Returns when every view has consumed every record. `in_flight` may be NULL. */
void publisher_flush(struct publisher *publisher, const struct snapshot *in_flight);
/* Starts a new batch with room for a body of this size. Returns false without memory. */
bool publisher_make_room(struct publisher *publisher, size_t bytes);
void publisher_free(struct publisher *publisher);

static inline bool publisher_wants(const struct publisher *publisher, enum record_kind kind)
{
	return publisher->wanted >> kind & 1;
}

/* Adds a record and returns its body, to be filled at once. Returns NULL if no view gets it. */
static inline void *publisher_add(struct publisher *publisher, enum record_kind kind,
				  int64_t time_ns, size_t bytes)
{
	void *body;

	bytes = (MAX(bytes, MIN_RECORD_BYTES) + 7) & ~(size_t)7;
	if (!publisher_wants(publisher, kind) ||
	    (unlikely(bytes > publisher->room) && !publisher_make_room(publisher, bytes)))
		return NULL;
	body = publisher->next_body;
	publisher->next_body += bytes;
	publisher->room -= bytes;
	*publisher->next_record++ = (struct record){ kind, time_ns, { body } };
	if (kind == RECORD_REQUEST_ENDED)
		*publisher->next_ended++ = body;
	return body;
}

/*
 * Adds a record whose body lies within that of the record that was last added, and takes at least
 * MIN_RECORD_BYTES of it. Returns false if it must be added as a copy.
 */
static inline bool publisher_add_within(struct publisher *publisher, enum record_kind kind,
					int64_t time_ns, const void *body)
{
	/* Only a batch that was made larger for one huge body can run out of records. */
	if (unlikely(publisher->next_record == publisher->filling->records + MAX_BATCH_RECORDS))
		return false;
	if (publisher_wants(publisher, kind))
		*publisher->next_record++ = (struct record){ kind, time_ns, { body } };
	return true;
}
