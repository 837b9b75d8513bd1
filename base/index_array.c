#include "base/index_array.h"

#include <stdlib.h>

#include "base/array.h"

void *index_array_add(struct index_array *array, size_t index, size_t record_bytes)
{
	if (array_reserve(array->records, array->capacity, index + 1))
		return NULL;
	array->records[index] = calloc(1, record_bytes);
	return array->records[index];
}

void index_array_free(struct index_array *array, void (*free_record)(void *record))
{
	for (size_t i = 0; i < array->capacity; i++) {
		if (free_record && array->records[i])
			free_record(array->records[i]);
		free(array->records[i]);
	}
	free(array->records);
	*array = (struct index_array){ 0 };
}
