/* Objects of one size, recycled without calling the allocator. */
#pragma once

#include <stddef.h>

struct pool {
	size_t object_bytes; /* set this in a zeroed pool; at least a pointer's size */
	size_t spare;        /* how many can be taken without reserving more */
	size_t total;
	void *first_spare;
	void *slabs;
};

int pool_reserve(struct pool *pool, size_t spare);
/* Frees every object, taken or not. */
void pool_clear(struct pool *pool);

/* The pool must have a spare. The object is not initialised. */
static inline void *pool_take(struct pool *pool)
{
	void *object = pool->first_spare;

	__builtin_memcpy(&pool->first_spare, object, sizeof(void *));
	pool->spare--;
	return object;
}

static inline void pool_give(struct pool *pool, void *object)
{
	__builtin_memcpy(object, &pool->first_spare, sizeof(void *));
	pool->first_spare = object;
	pool->spare++;
}

static inline size_t pool_in_use(const struct pool *pool)
{
	return pool->total - pool->spare;
}
