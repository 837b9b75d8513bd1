#include "base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

uint64_t hash_string(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

static int grow(struct map *map)
{
	struct map larger = { .capacity = map->capacity ? map->capacity * 2 : 16,
			      .count = map->count };

	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value)
			*map_slot(&larger, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = larger;
	return 0;
}

int map_put(struct map *map, uint64_t key, void *value)
{
	struct map_slot *slot;

	if (map->count >= map->capacity / 2 && grow(map))
		return -ENOMEM;
	slot = map_slot(map, key);
	map->count += !slot->value;
	*slot = (struct map_slot){ key, value };
	return 0;
}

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

void map_free(struct map *map, void (*release)(void *value))
{
	for (size_t i = 0; release && i < map->capacity; i++)
		if (map->slots[i].value)
			release(map->slots[i].value);
	free(map->slots);
	*map = (struct map){ 0 };
}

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
	/* No search crosses a free slot. If we start at one, a kept entry only ever moves back. */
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
			if (release)
				release(entry.value);
			map->count--;
		}
	}
}

const char *string_pool_add(struct string_pool *pool, const char *text)
{
	uint64_t key = hash_string(text);
	char *copy;

	for (; (copy = map_get(&pool->by_hash, key)); key++)
		if (!strcmp(copy, text))
			return copy;
	copy = strdup(text);
	if (!copy || map_put(&pool->by_hash, key, copy)) {
		free(copy);
		return NULL;
	}
	return copy;
}

void string_pool_free(struct string_pool *pool)
{
	map_free(&pool->by_hash, free);
}
