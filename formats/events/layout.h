/* The side stream on disk, as docs/side-stream.md describes it. */
#pragma once

#include "formats/events/codec.h"

#define SIDE_MAGIC "iocap-events"
#define MAX_SIDE_RECORD_BYTES UINT16_MAX
#define MAX_VARINT_BYTES 10
#define MAX_FRAME_NAME_BYTES 256
#define MAX_BODY_FIELDS 8
/* Threads and texts replace each other in this many slots, which bounds both sides' memory. */
#define THREAD_SLOTS 1024
#define TEXT_SLOTS 1024

enum record_code {
	CODE_HEADER,
	CODE_NAME,
	CODE_STACK,
	CODE_THREAD,
	CODE_TEXT,
	CODE_FIRST_EVENT = 16, /* SIDE_START; the other kinds follow in their order */
};

enum body_field_type {
	BODY_END,
	BODY_U32,
	BODY_U64,
	BODY_NAME,
	BODY_STACK,
};

struct body_field {
	uint8_t type;   /* enum body_field_type */
	uint8_t offset; /* in struct side_event */
};

/* Each kind's fields, in their order on disk, up to a BODY_END. New fields go at the end. */
extern const struct body_field side_bodies[SIDE_KIND_LIMIT - SIDE_START][MAX_BODY_FIELDS + 1];
