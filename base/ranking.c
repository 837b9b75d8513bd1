#include "base/ranking.h"

#include <stdlib.h>

#include "base/array.h"

void *ranking_add(struct ranking *ranking, int64_t score)
{
	struct heap_entry entry = { ranking_key(score), UINT64_MAX - ranking->offers++ };

	if (ranking->count == ranking->limit) {
		entry.item = ranking->places[0].item;
		heap_replace_first(&(struct heap){ ranking->places, ranking->count }, entry);
		return entry.item;
	}
	if (array_reserve(ranking->places, ranking->capacity, ranking->count + 1))
		return NULL;
	entry.item = calloc(1, ranking->item_bytes);
	if (entry.item)
		heap_push(&(struct heap){ ranking->places, ranking->count++ }, entry);
	return entry.item;
}

static int highest_first(const void *a, const void *b)
{
	return heap_entry_before(a, b) - heap_entry_before(b, a);
}

void ranking_sort(struct ranking *ranking)
{
	if (ranking->count)
		qsort(ranking->places, ranking->count, sizeof(*ranking->places), highest_first);
}

void ranking_free(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->count; i++)
		free(ranking->places[i].item);
	free(ranking->places);
	*ranking = (struct ranking){ ranking->limit, ranking->item_bytes };
}
