/*
 * Builds batches for formats that have no notes of their own: adds process and loss notes, and to
 * tracepoints their sequence numbers. Zeroed is ready.
 */
#pragma once

#include "base/map.h"
#include "formats/input.h"
#include "formats/tracepoint.h"

#define MAX_PAYLOAD_BYTES 1024
#define COMPOSER_PAYLOAD_BYTES (32 * 1024)
#define REMEMBERED_THREADS 8192

/* Not terminated. Empty if unknown. */
struct thread_name {
	char text[PROCESS_NAME_BYTES];
};

struct composer {
	size_t count;
	struct event events[BATCH_EVENTS];

	size_t payload_bytes;
	uint8_t payloads[COMPOSER_PAYLOAD_BYTES];
	/* By the low bits of the pid. One that is pushed out is only noted again. */
	struct known_thread {
		uint32_t pid;
		uint32_t device; /* of its last bio */
		struct thread_name name;
	} threads[REMEMBERED_THREADS];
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
	/* The recorder's idea, which may be from before or after an exec. */
	struct thread_name task;
};

struct thread_name thread_name_of(const char *text, size_t length);

void composer_start_batch(struct composer *composer);
/* Whether there is room for any one of the calls below. */
bool composer_has_room(const struct composer *composer);

/* Copies the event and its payload, of at most MAX_PAYLOAD_BYTES. `name` is its thread's. */
void composer_add(struct composer *composer, const struct event *event, struct thread_name name);
/* The same, for an event that needs a sequence number. */
int composer_add_numbered(struct composer *composer, struct event *event, struct thread_name name);
int composer_add_hit(struct composer *composer, const struct tracepoint *tracepoint,
		     struct tracepoint_hit *hit);
/* That many events of `cpu`, or an unknown number if 0, are missing before the next event. */
void composer_add_loss(struct composer *composer, uint32_t cpu, uint64_t count);
void composer_finish(struct composer *composer);

void composer_free(struct composer *composer);
