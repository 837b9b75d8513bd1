/* Holds a record for each device or file, found by its index and allocated on first use. */
#pragma once

#include <stddef.h>

#include "base/util.h"

/* Zeroed is empty. Records never move. */
struct index_array {
	void **records; /* NULL where none was added */
	size_t capacity;
};

/* Returns the record, or NULL if it was never added. */
static inline void *index_array_find(const struct index_array *array, size_t index)
{
	return likely(index < array->capacity) ? array->records[index] : NULL;
}

void *index_array_add(struct index_array *array, size_t index, size_t record_bytes);

/* Returns the record, zeroed if it is new, or NULL without memory. */
static inline void *index_array_get(struct index_array *array, size_t index, size_t record_bytes)
{
	void *record = index_array_find(array, index);

	return likely(record) ? record : index_array_add(array, index, record_bytes);
}

/* Frees every record, after passing it to `free_record` unless that is NULL. */
void index_array_free(struct index_array *array, void (*free_record)(void *record));
