/*
 * Builds batches for formats that have no notes of their own. It adds the process and loss notes,
 * and numbers the events that have no sequence. A zeroed builder is ready for use.
 */
#pragma once

#include "base/map.h"
#include "formats/import/import.h"
#include "formats/tracepoint.h"

#define MAX_PAYLOAD_BYTES 1024
#define BATCH_PAYLOAD_BYTES (32 * 1024)
#define REMEMBERED_THREADS 8192
#define REMEMBERED_EVENTS 1024

/* The text has no terminator, and is empty if the name is unknown. */
struct thread_name {
	char text[PROCESS_NAME_BYTES];
};

struct batch_builder {
	size_t count;
	struct event events[BATCH_EVENTS];

	size_t payload_bytes;
	uint8_t payloads[BATCH_PAYLOAD_BYTES];
	/* The low bits of the pid index this cache. An evicted thread just gets a second note. */
	struct known_thread {
		uint32_t pid;
		uint32_t device; /* of its last bio */
		struct thread_name name;
	} threads[REMEMBERED_THREADS];
	/* With ftrace's blk tracer and the tracepoints both on, each event is printed by both. */
	struct recent_event {
		uint64_t key, time_ns;
		bool is_from_blk_tracer;
	} recent[REMEMBERED_EVENTS];
	uint64_t duplicate_count;
	struct map sequences; /* by device and CPU */
	struct event loss;    /* waits for the time of the next event */
	uint64_t latest_ns;
	uint32_t latest_device;
	uint64_t wrapped_count; /* kept for the caller; see time_has_wrapped() */
};

/* One firing of a tracepoint. */
struct tracepoint_hit {
	uint64_t time_ns;
	uint32_t cpu, pid;
	struct tracepoint_fields fields;
	struct thread_name comm; /* the tracepoint's own field, which is exact */
	/* The recording tool looked this up later, so it may be from before or after an exec. */
	struct thread_name task;
	bool is_by_submitter; /* see EVENT_BY_SUBMITTER */
};

struct thread_name thread_name_of(const char *text, size_t length);

void batch_start(struct batch_builder *builder);
/* Tells whether there is room for any one of the calls below. */
bool batch_has_room(const struct batch_builder *builder);

/* Copies the event and its payload, of at most MAX_PAYLOAD_BYTES. `name` is its thread's. */
void batch_add(struct batch_builder *builder, const struct event *event, struct thread_name name);
/* These two number the event, and drop it if the other one has just added the same. */
int batch_add_blk_event(struct batch_builder *builder, struct event *event,
			struct thread_name name);
int batch_add_hit(struct batch_builder *builder, const struct tracepoint *tracepoint,
		  struct tracepoint_hit *hit);
/* Notes that `count` events of `cpu`, or an unknown number if 0, precede the next and were lost. */
void batch_add_loss(struct batch_builder *builder, uint32_t cpu, uint64_t count);
void batch_finish(struct batch_builder *builder);

void batch_builder_free(struct batch_builder *builder);
