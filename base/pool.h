/* Objects of one size, recycled without calling the allocator. */
#pragma once

#include <stddef.h>

/* So that AddressSanitizer sees the use of an object that was given back. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)0)
#endif

struct pool {
	size_t object_bytes; /* set this in a zeroed pool; at least a pointer's size */
	size_t spare;        /* how many can be taken without reserving more */
	size_t total;
	void *first_spare;
	void *slabs;
};

int pool_reserve(struct pool *pool, size_t spare);
/* Frees every object, taken or not. */
void pool_free(struct pool *pool);

/* The pool must have a spare. The object is not initialised. */
static inline void *pool_take(struct pool *pool)
{
	void *object = pool->first_spare;

	ASAN_UNPOISON_MEMORY_REGION(object, pool->object_bytes);
	__builtin_memcpy(&pool->first_spare, object, sizeof(void *));
	pool->spare--;
	return object;
}

static inline void pool_give(struct pool *pool, void *object)
{
	__builtin_memcpy(object, &pool->first_spare, sizeof(void *));
	ASAN_POISON_MEMORY_REGION(object, pool->object_bytes);
	pool->first_spare = object;
	pool->spare++;
}

static inline size_t pool_in_use(const struct pool *pool)
{
	return pool->total - pool->spare;
}
