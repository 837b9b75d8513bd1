/* The schema is the layout of a kernel's sub-buffers and events, as its format files give it. */
#pragma once

#include "base/error.h"
#include "formats/tracepoint.h"

#define MAX_LAYOUTS 24

enum field_id {
	FIELD_PID,
	FIELD_DEV,
	FIELD_SECTOR,
	FIELD_NR_SECTOR,
	FIELD_RWBS,
	FIELD_COMM,
	FIELD_ERROR,
	FIELD_BYTES,
	FIELD_CMD,
	FIELD_NEW_SECTOR,
	FIELD_OLD_DEV,
	FIELD_OLD_SECTOR,
	FIELD_NR_RQ,
	FIELD_COUNT,
};

struct field_location {
	uint16_t offset;
	uint16_t size; /* 0 if the event has no such field */
};

/* Kernels have long had these fields here. Where they are not, events take the slower path. */
enum plain_offset {
	PLAIN_AT_PID = 4,
	PLAIN_AT_DEV = 8,
	PLAIN_AT_SECTOR = 16,
	PLAIN_AT_NR_SECTOR = 24,
};

struct event_layout {
	const struct tracepoint *tracepoint;
	struct field_location fields[FIELD_COUNT];
	uint16_t id;
	uint32_t min_bytes; /* an event this long holds every field */
	bool is_plain; /* it has the plain fields, with a 64-bit sector, and needs no payload */
};

/* A zeroed schema is empty. */
struct schema {
	size_t long_bytes; /* the kernel's, which may not be this program's */
	struct event_layout layouts[MAX_LAYOUTS];
	size_t count;
	uint8_t layout_by_id[UINT16_MAX + 1]; /* one more than the index; 0 if unknown */
};

/* Takes the text of events/header_page. */
int schema_read_header(struct schema *schema, const char *text, struct error *error);
/* Takes the text of a block tracepoint's format file. */
int schema_add(struct schema *schema, const char *text, struct error *error);
