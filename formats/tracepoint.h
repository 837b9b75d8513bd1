/* The kernel's block tracepoints, and the event that blktrace would have recorded for each. */
#pragma once

#include <stddef.h>

#include "formats/event.h"

struct tracepoint {
	const char *name;    /* "block_rq_issue" */
	uint8_t action;      /* enum event_kind */
	uint32_t categories; /* those it always has; CATEGORY_FS marks the events of a request */
};

/* Lists every tracepoint that has an event, old kernels' included. Ends with a zeroed row. */
extern const struct tracepoint tracepoints[];

/* Returns NULL if `name`, which need not be terminated, is not in the table. */
const struct tracepoint *tracepoint_find(const char *name, size_t length);

/* The fields have the kernel's names. Those that a tracepoint lacks must be 0. */
struct tracepoint_fields {
	uint64_t sector;
	uint64_t new_sector;
	uint64_t old_sector;
	uint32_t dev;
	uint32_t old_dev;
	uint32_t nr_sector;
	uint32_t bytes;
	uint32_t nr_rq;
	uint32_t rwbs; /* from rwbs_categories() */
	int32_t error;
	bool has_cmd; /* old kernels mark passthrough commands only by a `cmd` that is not empty */
};

/*
 * Returns the categories that the letters stand for, up to a terminator or `size`. The operation N
 * gives neither CATEGORY_READ nor CATEGORY_WRITE. The result depends on the letters alone.
 */
uint32_t rwbs_categories(const char *rwbs, size_t size);

#define TRACEPOINT_PAYLOAD_BYTES REMAP_PAYLOAD_BYTES

/*
 * Sets the action, categories, device, sector, bytes, error and payload, which is kept in
 * `payload`. The rest of the event is the caller's. Plugs and unplugs name no device: give `dev`
 * your best guess.
 */
void tracepoint_to_event(const struct tracepoint *tracepoint,
			 const struct tracepoint_fields *fields, struct event *event,
			 uint8_t payload[TRACEPOINT_PAYLOAD_BYTES]);
