/* A record for each device or process, found by its index and made on first use. */
#pragma once

#include <stddef.h>

#include "base/util.h"

/* Zeroed is empty. Records never move. */
struct slots {
	void **records; /* NULL where none was made */
	size_t capacity;
};

/* The record, or NULL if it was never made. */
static inline void *slots_find(const struct slots *slots, size_t index)
{
	return likely(index < slots->capacity) ? slots->records[index] : NULL;
}

void *slots_make(struct slots *slots, size_t index, size_t record_bytes);

/* The record, zeroed if it is new; NULL without memory. */
static inline void *slots_get(struct slots *slots, size_t index, size_t record_bytes)
{
	void *record = slots_find(slots, index);

	return likely(record) ? record : slots_make(slots, index, record_bytes);
}

/* Frees every record, after passing it to `release` unless that is NULL. */
void slots_free(struct slots *slots, void (*release)(void *record));
