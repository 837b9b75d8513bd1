/* Decodes a record of any version and byte order. The caller checks the bounds. */
#pragma once

#include <stddef.h>

#include "base/util.h"
#include "formats/blktrace/layout.h"
#include "formats/input.h"

#define MAGIC_BYTES 4

extern const struct reader blktrace_reader;

struct record_layout {
	bool is_big_endian;
	bool is_wide;
};

#define RECORD_LOAD(bits, at, layout)                                                              \
	((layout).is_big_endian ? load_be##bits(at) : load_le##bits(at))

static inline size_t header_bytes(struct record_layout layout)
{
	return layout.is_wide ? WIDE_HEADER_BYTES : RECORD_HEADER_BYTES;
}

static inline size_t record_bytes(const uint8_t *header, struct record_layout layout)
{
	size_t offset = RECORD_AT_PAYLOAD_BYTES + (layout.is_wide ? WIDE_SHIFT : 0);

	return header_bytes(layout) + RECORD_LOAD(16, header + offset, layout);
}

static inline uint64_t record_action(const uint8_t *header, struct record_layout layout)
{
	return layout.is_wide ? RECORD_LOAD(64, header + WIDE_AT_ACTION, layout)
			      : RECORD_LOAD(32, header + RECORD_AT_ACTION, layout);
}

/* Returns whether it is a plain I/O event, for which there is nothing more to decode. */
static inline __attribute__((always_inline)) bool
record_decode_header(const uint8_t *header, struct record_layout layout, struct event *event)
{
	const uint64_t note = (uint64_t)CATEGORY_NOTIFY << ACTION_CATEGORY_SHIFT;
	const uint64_t rare = (0xffffu & ~(BLOCK_EVENT_KINDS - 1u)) | note;
	const uint8_t *tail = header + (layout.is_wide ? WIDE_SHIFT : 0);
	uint64_t action = record_action(header, layout);
	uint32_t cpu = RECORD_LOAD(32, tail + RECORD_AT_CPU, layout);

	*event = (struct event){
		.time_ns = RECORD_LOAD(64, header + RECORD_AT_TIME, layout),
		.block.sector = RECORD_LOAD(64, header + RECORD_AT_SECTOR, layout),
		.payload = header + header_bytes(layout),
		.block.bytes = RECORD_LOAD(32, header + RECORD_AT_BYTES, layout),
		.categories = action >> ACTION_CATEGORY_SHIFT,
		.device = RECORD_LOAD(32, tail + RECORD_AT_DEVICE, layout),
		.pid = RECORD_LOAD(32, header + (layout.is_wide ? WIDE_AT_PID : RECORD_AT_PID),
				   layout),
		.cpu = cpu,
		.sequence = RECORD_LOAD(32, header + RECORD_AT_SEQUENCE, layout),
		.payload_bytes = RECORD_LOAD(16, tail + RECORD_AT_PAYLOAD_BYTES, layout),
		.block.error = RECORD_LOAD(16, tail + RECORD_AT_ERROR, layout),
		.kind = action & ACTION_CODE_MASK,
	};
	return !(action & rare) && (action & ACTION_CODE_MASK) && cpu < CPU_LIMIT;
}

/* Tells whether a kernel could have written this header. The payload is not looked at. */
bool header_is_sound(const uint8_t *header, struct record_layout layout);
/* Finishes what record_decode_header() began. Returns false if the header is not sound. */
bool record_decode_rest(uint64_t action, struct record_layout layout, struct event *event);
/* Decodes a whole record whose header is sound. The event's payload points into the record. */
void record_decode(const uint8_t *record, struct record_layout layout, struct event *event);

/* Tells whether the bytes begin with a magic number or, if they are too few, with a part of one. */
bool starts_like_record(const uint8_t *bytes, size_t length);
/* The bytes start with a magic number. Returns the layout in which the most records are valid. */
struct record_layout layout_guess(const uint8_t *bytes, size_t length);
/* Returns the offset of the first sound header that starts before `limit`, or `limit`. */
size_t header_find(const uint8_t *bytes, size_t length, size_t limit);
