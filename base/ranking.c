#include "base/ranking.h"

#include <stdlib.h>

#include "base/array.h"

static bool is_lower(const struct ranked *a, const struct ranked *b)
{
	return a->score != b->score ? a->score < b->score : a->order > b->order;
}

static void replace_lowest(struct ranking *ranking, struct ranked entry)
{
	struct ranked *places = ranking->places;
	size_t at = 0;

	for (size_t child = 1; child < ranking->count; at = child, child = 2 * at + 1) {
		child += child + 1 < ranking->count && is_lower(&places[child + 1], &places[child]);
		if (!is_lower(&places[child], &entry))
			break;
		places[at] = places[child];
	}
	places[at] = entry;
}

void *ranking_add(struct ranking *ranking, int64_t score)
{
	struct ranked entry = { score, ranking->offers++ };
	size_t at = ranking->count;

	if (ranking->count == ranking->limit) {
		entry.item = ranking->places[0].item;
		replace_lowest(ranking, entry);
		return entry.item;
	}
	if (array_reserve(ranking->places, ranking->capacity, ranking->count + 1))
		return NULL;
	entry.item = calloc(1, ranking->item_bytes);
	if (!entry.item)
		return NULL;
	for (ranking->count++; at && is_lower(&entry, &ranking->places[(at - 1) / 2]);
	     at = (at - 1) / 2)
		ranking->places[at] = ranking->places[(at - 1) / 2];
	ranking->places[at] = entry;
	return entry.item;
}

static int highest_first(const void *a, const void *b)
{
	return is_lower(a, b) - is_lower(b, a);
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
