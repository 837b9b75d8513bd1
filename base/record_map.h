/* Helpers for a map whose values are records on the heap. map_free(map, free) ends it. */
#pragma once

#include <stdbool.h>

#include "base/map.h"

/* The record for `key`, added as `size` zeroed bytes if there is none. NULL without memory. */
void *map_get_or_add(struct map *map, uint64_t key, size_t size);

/* Removes each value for which `keep` returns false, and passes it to `release`. */
void map_sweep(struct map *map, bool (*keep)(void *arg, void *value), void (*release)(void *value),
	       void *arg);
