/* One copy of each distinct string, so that equal strings are equal pointers. Zeroed is empty. */
#pragma once

#include "base/map.h"

struct string_pool {
	struct map by_hash;
};

/* The pool's copy of `text`, which lasts until the pool is cleared; NULL without memory. */
const char *string_pool_add(struct string_pool *pool, const char *text);
void string_pool_free(struct string_pool *pool);
