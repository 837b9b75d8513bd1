/* A chunk holds whole records of one CPU and one target, in time order. */
#pragma once

#include <stdlib.h>

#include "formats/blktrace/encode.h"

#define CHUNK_BYTES (64 * 1024)

struct chunk_totals {
	uint64_t events; /* not counting notes */
	uint64_t lost;
	uint64_t bytes;
};

struct chunk {
	struct chunk *next;         /* for whichever list holds it */
	struct chunk_totals totals; /* `bytes` is the length of `records` */
	uint32_t cpu;
	uint32_t target; /* an index into the list of targets */
	uint8_t records[];
};

/* A queue of chunks. A zeroed one is empty. */
struct chunk_list {
	struct chunk *first, *last;
};

static inline void chunk_totals_add(struct chunk_totals *sum, const struct chunk_totals *part)
{
	sum->events += part->events;
	sum->lost += part->lost;
	sum->bytes += part->bytes;
}

/* Returns an empty chunk with room for `capacity` bytes, or NULL. The caller free()s it. */
struct chunk *chunk_create(uint32_t cpu, uint32_t target, size_t capacity);
/* Keeps the first `bytes`, which must end with a whole record, and counts them again. */
void chunk_cut(struct chunk *chunk, size_t bytes);

void chunk_list_add(struct chunk_list *list, struct chunk *chunk);
/* Returns NULL if the list is empty. */
struct chunk *chunk_list_take(struct chunk_list *list);
void chunk_list_free(struct chunk_list *list);

/* These read records that this process encoded, and so check nothing. */
#define RAW_RECORD_FIELD(record, offset, type)                                                     \
	(*(type *)memcpy(&(type){ 0 }, (record) + (offset), sizeof(type)))

static inline uint64_t raw_record_time(const uint8_t *record)
{
	return RAW_RECORD_FIELD(record, RECORD_AT_TIME, uint64_t);
}

static inline size_t raw_record_bytes(const uint8_t *record)
{
	return RECORD_HEADER_BYTES + RAW_RECORD_FIELD(record, RECORD_AT_PAYLOAD_BYTES, uint16_t);
}

struct event raw_record_event(const uint8_t *record);
