#include "analyze/stats/slots.h"

#include <stdlib.h>

#include "base/array.h"

void *slots_make(struct slots *slots, size_t index, size_t record_bytes)
{
	if (array_reserve(slots->records, slots->capacity, index + 1))
		return NULL;
	slots->records[index] = calloc(1, record_bytes);
	return slots->records[index];
}

void slots_free(struct slots *slots, void (*release)(void *record))
{
	for (size_t i = 0; i < slots->capacity; i++) {
		if (release && slots->records[i])
			release(slots->records[i]);
		free(slots->records[i]);
	}
	free(slots->records);
	*slots = (struct slots){ 0 };
}
