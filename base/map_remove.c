#include "base/map_remove.h"

void *map_remove(struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;
	void *value = map_get(map, key);

	if (!value)
		return NULL;
	/* Later slots move up, so that no search ends early at the hole. */
	hole = map_slot(map, key) - map->slots;
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - hash_u64(map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return value;
}
