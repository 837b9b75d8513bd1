#include "base/pool.h"

#include <errno.h>
#include <stdlib.h>

#define OBJECTS_PER_SLAB 128

struct slab {
	struct slab *next;
	max_align_t objects[];
};

int pool_reserve(struct pool *pool, size_t spare)
{
	while (pool->spare < spare) {
		struct slab *slab = malloc(sizeof(*slab) + OBJECTS_PER_SLAB * pool->object_bytes);

		if (!slab)
			return -ENOMEM;
		slab->next = pool->slabs;
		pool->slabs = slab;
		pool->total += OBJECTS_PER_SLAB;
		for (size_t i = OBJECTS_PER_SLAB; i-- > 0;)
			pool_give(pool, (char *)slab->objects + i * pool->object_bytes);
	}
	return 0;
}

void pool_free(struct pool *pool)
{
	for (struct slab *slab = pool->slabs, *next; slab; slab = next) {
		next = slab->next;
		free(slab);
	}
	*pool = (struct pool){ .object_bytes = pool->object_bytes };
}
