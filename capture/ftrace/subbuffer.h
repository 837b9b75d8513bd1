/*
 * Walks one sub-buffer of ftrace's ring buffer, in this host's byte order. libtraceevent's kbuffer
 * does the same, but trusts every length and misses a loss that a time extension follows.
 */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "base/util.h"

#define SUBBUFFER_LENGTH_MASK ((1u << 27) - 1)
#define SUBBUFFER_FOLLOWS_LOSS (1u << 31)
#define ENTRY_DELTA_BITS 27
#define ENTRY_TYPE_BITS 5

/* Types 1 to 28 are events of that many words. */
enum entry_type {
	ENTRY_LONG_EVENT = 0,
	ENTRY_PADDING = 29,
	ENTRY_TIME_EXTENSION = 30,
	ENTRY_TIME_STAMP = 31,
};

#define MAX_SHORT_EVENT_BYTES (4 * (ENTRY_PADDING - 1))

struct subbuffer {
	const uint8_t *next, *end;
	uint64_t time_ns; /* of the latest entry; at first, of the sub-buffer */
	bool follows_loss;
	bool is_damaged;
};

static inline uint16_t load_host16(const void *source)
{
	return *(uint16_t *)memcpy(&(uint16_t){ 0 }, source, sizeof(uint16_t));
}

static inline uint32_t load_host32(const void *source)
{
	return *(uint32_t *)memcpy(&(uint32_t){ 0 }, source, sizeof(uint32_t));
}

static inline uint64_t load_host64(const void *source)
{
	return *(uint64_t *)memcpy(&(uint64_t){ 0 }, source, sizeof(uint64_t));
}

static inline struct subbuffer subbuffer_open(const uint8_t *bytes, size_t size, size_t long_bytes)
{
	size_t header_bytes = sizeof(uint64_t) + long_bytes;
	uint32_t commit;

	if (size < header_bytes)
		return (struct subbuffer){ bytes, bytes, .is_damaged = true };
	commit = long_bytes == sizeof(uint64_t) ? load_host64(bytes + sizeof(uint64_t))
						: load_host32(bytes + sizeof(uint64_t));
	if ((commit & SUBBUFFER_LENGTH_MASK) > size - header_bytes)
		return (struct subbuffer){ bytes, bytes, .is_damaged = true };
	return (struct subbuffer){ bytes + header_bytes,
				   bytes + header_bytes + (commit & SUBBUFFER_LENGTH_MASK),
				   load_host64(bytes), commit & SUBBUFFER_FOLLOWS_LOSS };
}

/* The kernel declares these two as bit fields. */
static inline uint32_t entry_type(uint32_t word)
{
	return BYTE_ORDER == LITTLE_ENDIAN ? word % (1u << ENTRY_TYPE_BITS)
					   : word >> ENTRY_DELTA_BITS;
}

static inline uint32_t entry_delta(uint32_t word)
{
	return BYTE_ORDER == LITTLE_ENDIAN ? word >> ENTRY_TYPE_BITS
					   : word % (1u << ENTRY_DELTA_BITS);
}

/* Returns the next event's data and sets `length`. Returns NULL at the end or at damage. */
static inline const uint8_t *subbuffer_next(struct subbuffer *page, size_t *length)
{
	while (page->end - page->next >= 8) {
		uint32_t word = load_host32(page->next), type = entry_type(word), second;
		const uint8_t *data = page->next + 4;
		size_t room = page->end - data;

		if (likely(type != ENTRY_LONG_EVENT && type < ENTRY_PADDING && 4 * type <= room)) {
			page->time_ns += entry_delta(word);
			page->next = data + (*length = 4 * type);
			return data;
		}
		second = load_host32(data);
		if (type >= ENTRY_TIME_EXTENSION) {
			page->time_ns = (type == ENTRY_TIME_STAMP ? 0 : page->time_ns) +
					((uint64_t)second << ENTRY_DELTA_BITS) + entry_delta(word);
			page->next = data + 4;
			continue;
		}
		if (type == ENTRY_PADDING && !entry_delta(word))
			break;
		if ((type != ENTRY_LONG_EVENT && type != ENTRY_PADDING) || second < 4 ||
		    second > room) {
			page->is_damaged = true;
			break;
		}
		page->time_ns += entry_delta(word);
		page->next = data + second;
		if (type == ENTRY_LONG_EVENT) {
			*length = second - 4;
			return data + 4;
		}
	}
	return NULL;
}
