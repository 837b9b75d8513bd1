#include "analyze/stats/regions.h"

#include <stdbool.h>

void regions_coarsen(struct regions *regions)
{
	struct regions coarser = { .doublings = regions->doublings + 1 };

	for (size_t i = 0; i < REGIONS_SLOTS; i++) {
		const struct region *half = &regions->slots[i];
		struct region *whole;

		if (!half->ios)
			continue;
		whole = regions_slot(&coarser, half->number / 2);
		coarser.count += !whole->ios;
		whole->number = half->number / 2;
		whole->ios += half->ios;
	}
	*regions = coarser;
}

static bool is_hotter(const struct region *a, const struct region *b)
{
	return a->ios != b->ios ? a->ios > b->ios : a->number < b->number;
}

size_t regions_hottest(const struct regions *regions, struct region *hottest, size_t max)
{
	size_t count = MIN(regions->count, max);

	for (size_t place = 0; place < count; place++) {
		hottest[place] = (struct region){ 0 };
		for (size_t i = 0; i < REGIONS_SLOTS; i++)
			if (regions->slots[i].ios &&
			    is_hotter(&regions->slots[i], &hottest[place]) &&
			    (!place || is_hotter(&hottest[place - 1], &regions->slots[i])))
				hottest[place] = regions->slots[i];
	}
	return count;
}
