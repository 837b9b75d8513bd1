/* Gathers the trackers' records into batches, and hands each batch to the views. */
#pragma once

#include "analyze/track/records.h"
#include "base/util.h"

#define MAX_VIEWS 32
/* A batch of this size is still in the CPU's cache when the last view reads it. */
#define BATCH_BYTES (32 * 1024)
#define MIN_RECORD_BYTES 64
#define MAX_BATCH_RECORDS (BATCH_BYTES / MIN_RECORD_BYTES)

struct publisher {
	unsigned wanted; /* the kinds of record that some view needs */
	int failure;     /* the first error of a view or a tracker; no batch follows it */
	int64_t snapshot_due_ns;
	size_t count, ended_count;
	char *next_body; /* the unused part of `bodies` */
	size_t room;
	char *bodies;
	size_t body_capacity;
	size_t view_count;
	struct subscriber {
		const struct view_ops *ops;
		void *view;
	} views[MAX_VIEWS];
	struct record records[MAX_BATCH_RECORDS];
	const struct request *ended[MAX_BATCH_RECORDS];
};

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
	publisher->records[publisher->count++] = (struct record){ kind, time_ns, { body } };
	if (kind == RECORD_REQUEST_ENDED)
		publisher->ended[publisher->ended_count++] = body;
	return body;
}
