/*
 * How a view hears about the trace: in batches of records, in time order. A batch and all that its
 * records point to are copies, which nothing changes and which last until consume() returns.
 * Devices and processes are the exception: they last for the whole pass, and change only between
 * batches, once every earlier record has been consumed.
 */
#pragma once

#include <stddef.h>

#include "analyze/track/wait.h"

enum record_kind {
	RECORD_BIO_QUEUED,
	/* This comes once for each Q, after the request with the bio's last piece has ended. */
	RECORD_BIO_ENDED,
	/* This is the first D if `requeues` is 0 or issued_ns equals last_issued_ns. */
	RECORD_REQUEST_ISSUED,
	/* The request's `stage` is still what it was before the R. */
	RECORD_REQUEST_REQUEUED,
	/*
	 * This comes once for each request, whatever its outcome, unless it merged into another. It
	 * is the only record whose request has `parts`.
	 */
	RECORD_REQUEST_ENDED,
	RECORD_REQUEST_MERGED, /* Request `id` is gone, and is now part of `other_id`. */
	RECORD_REQUEST_SPLIT,  /* Request `other_id` is the remainder that was cut from `id`. */
	RECORD_FLUSH_AWAITED,  /* Request `id` waits for the flush `other_id`, which ends next. */
	/* Each event, notes too, comes after all that it caused. This kind slows the pass. */
	RECORD_EVENT,
	/* These three need a side stream. Unfinished waits come last, after unfinished requests. */
	RECORD_WAIT_ENDED,
	RECORD_SUBMISSION,
	RECORD_KERNEL_NOTE,
};

#define RECORD_BIT(kind) (1u << RECORD_##kind)

struct request_link {
	uint64_t id, other_id;
};

struct tracked_event {
	struct event event;
	uint64_t id; /* of the request that took it, or 0 */
	/* If `id` is set, this is the depth of the event's device just after it. */
	struct depth depth;
};

struct record {
	enum record_kind kind;
	int64_t time_ns;
	union {
		const struct bio *bio;
		const struct request *request;
		const struct request_link *link;
		const struct tracked_event *event;
		const struct wait *wait;
		const struct submission *submission;
		const struct kernel_note *note;
	};
};

/* What one device has in flight. The requests have no `parts`. */
struct device_snapshot {
	const struct device *device;
	const struct request *requests; /* oldest first */
	size_t count;
	struct depth depth;
};

struct snapshot {
	int64_t time_ns;                       /* of the event that comes next */
	const struct device_snapshot *devices; /* by device index */
	size_t device_count;
	const struct wait *waits; /* of the threads that are asleep */
	size_t wait_count;
};

struct batch {
	const struct record *records;
	size_t count;
	/* Many views need only these, the requests of the RECORD_REQUEST_ENDED records. */
	const struct request *const *ended;
	size_t ended_count;
	/* What is in flight after the last record. It is NULL unless the view's snapshot is due. */
	const struct snapshot *in_flight;
};

/*
 * What a pass calls in a view. A view gives its results through functions of its own, which take it
 * as const, so that they can be called between any two steps. Views apply the filter themselves.
 */
struct view_ops {
	unsigned
		records; /* RECORD_BIT()s of the kinds that it needs; a batch may hold others too */
	/* Returns 0, or a negative errno that ends the pass. */
	int (*consume)(void *view, const struct batch *batch);
	/*
	 * May be NULL. The view gets a snapshot before the first event at or after this time, so 0
	 * asks for one soon and INT64_MAX for none. It is asked again after every batch.
	 */
	int64_t (*snapshot_due_ns)(const void *view);
};

/* Any of these may be NULL. */
struct record_handlers {
	int (*bio_queued)(void *view, const struct bio *bio);
	int (*bio_ended)(void *view, const struct bio *bio);
	int (*request_issued)(void *view, const struct request *request);
	int (*request_requeued)(void *view, const struct request *request);
	int (*request_ended)(void *view, const struct request *request);
	int (*other)(void *view, const struct record *record); /* every later kind */
	int (*in_flight)(void *view, const struct snapshot *snapshot);
};

/* The usual body of consume(). With constant handlers it compiles to one loop of direct calls. */
static inline __attribute__((always_inline)) int batch_visit(const struct batch *batch, void *view,
							     const struct record_handlers on)
{
	bool only_ended = on.request_ended && !on.bio_queued && !on.bio_ended &&
			  !on.request_issued && !on.request_requeued && !on.other;
	const struct record *record = batch->records, *end = record + batch->count;
	int result = 0;

	for (size_t i = 0; only_ended && i < batch->ended_count; i++)
		if ((result = on.request_ended(view, batch->ended[i])))
			return result;
	for (; !only_ended && record < end; record++) {
		if (on.request_ended && record->kind == RECORD_REQUEST_ENDED)
			result = on.request_ended(view, record->request);
		else if (on.bio_queued && record->kind == RECORD_BIO_QUEUED)
			result = on.bio_queued(view, record->bio);
		else if (on.bio_ended && record->kind == RECORD_BIO_ENDED)
			result = on.bio_ended(view, record->bio);
		else if (on.request_issued && record->kind == RECORD_REQUEST_ISSUED)
			result = on.request_issued(view, record->request);
		else if (on.request_requeued && record->kind == RECORD_REQUEST_REQUEUED)
			result = on.request_requeued(view, record->request);
		else if (on.other && record->kind > RECORD_REQUEST_ENDED)
			result = on.other(view, record);
		if (result)
			return result;
	}
	return on.in_flight && batch->in_flight ? on.in_flight(view, batch->in_flight) : 0;
}
