#pragma once

#include "base/map.h"

/* Returns the value that `key` had, or NULL. */
void *map_remove(struct map *map, uint64_t key);
