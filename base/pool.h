/* Objects of one size, recycled without calling the allocator. */
#pragma once

#include <stddef.h>

/* Poisoning lets AddressSanitizer catch the use of an object that was given back. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)0)
#endif

/* Set `object_bytes` to at least the size of a pointer, and zero the rest. */
struct pool {
	size_t object_bytes;
	size_t spare; /* how many can be taken without reserving more */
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
