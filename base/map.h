/* An open-addressing map from 64-bit keys to pointers, and a pool of strings built on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

/* A zeroed map is empty. It does not own its values. */
struct map {
	struct map_slot *slots; /* To visit every value, walk all `capacity` of them. */
	size_t capacity;
	size_t count;
};

static inline uint32_t hash_u64(uint64_t key)
{
	key *= 0x9e3779b97f4a7c15;
	return (uint32_t)(key >> 32) ^ (uint32_t)(key >> 49);
}

uint64_t hash_string(const char *text);

/* Finds the slot that holds `key`, or the free one where it belongs. The map must have slots. */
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

/* Adds the key or replaces its value. `value` must not be NULL. */
int map_put(struct map *map, uint64_t key, void *value);
/* Returns the value that `key` had, or NULL. */
void *map_remove(struct map *map, uint64_t key);
/* Returns the value of `key`, which is `size` zeroed bytes from calloc() if the key is new. */
void *map_get_or_add(struct map *map, uint64_t key, size_t size);
/* Removes each value for which `keep` returns false, and passes it to any `release`. */
void map_sweep(struct map *map, bool (*keep)(void *arg, void *value), void (*release)(void *value),
	       void *arg);
/* Empties the map, passing each value to `release` unless that is NULL. */
void map_free(struct map *map, void (*release)(void *value));

/* Keeps one copy of each string, so equal strings are equal pointers. A zeroed pool is empty. */
struct string_pool {
	struct map by_hash;
};

/* Returns the pool's copy of `text`, which lasts as long as the pool, or NULL without memory. */
const char *string_pool_add(struct string_pool *pool, const char *text);
void string_pool_free(struct string_pool *pool);
