/* An open-addressing map from 64-bit keys to pointers, which it does not own. Zeroed is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_slot {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

struct map {
	struct map_slot *slots; /* walk all `capacity` of them to visit every value */
	size_t capacity;
	size_t count;
};

static inline uint32_t hash_u64(uint64_t key)
{
	key *= 0x9e3779b97f4a7c15;
	return (uint32_t)(key >> 32) ^ (uint32_t)(key >> 49);
}

uint64_t hash_string(const char *text);

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline struct map_slot *map_slot(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = hash_u64(key) & mask;

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_slot(map, key)->value : NULL;
}

/* Adds or replaces. `value` must not be NULL. */
int map_put(struct map *map, uint64_t key, void *value);
/* Returns the value that `key` had, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* Empties the map, passing each value to `release` unless that is NULL. */
void map_free(struct map *map, void (*release)(void *value));
