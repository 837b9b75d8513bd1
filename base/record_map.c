#include "base/record_map.h"

#include <stdlib.h>

void *map_get_or_add(struct map *map, uint64_t key, size_t size)
{
	void *record = map_get(map, key);

	if (record)
		return record;
	record = calloc(1, size);
	if (record && map_put(map, key, record)) {
		free(record);
		return NULL;
	}
	return record;
}

void map_sweep(struct map *map, bool (*keep)(void *arg, void *value), void (*release)(void *value),
	       void *arg)
{
	size_t start = 0;

	if (!map->count)
		return;
	/* No search passes a free slot, so from there each survivor can only move back to a gap. */
	while (map->slots[start].value)
		start++;
	for (size_t i = 1; i < map->capacity; i++) {
		struct map_slot *slot = &map->slots[(start + i) & (map->capacity - 1)];
		struct map_slot entry = *slot;

		if (!entry.value)
			continue;
		slot->value = NULL;
		if (keep(arg, entry.value)) {
			*map_slot(map, entry.key) = entry;
		} else {
			release(entry.value);
			map->count--;
		}
	}
}
