#include "base/string_pool.h"

#include <stdlib.h>
#include <string.h>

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
