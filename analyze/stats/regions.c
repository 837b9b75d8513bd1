#include "analyze/stats/regions.h"

#include <stdlib.h>

#include "base/compare.h"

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

static int compare_heat(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return a->ios != b->ios ? COMPARE(b->ios, a->ios) : COMPARE(a->number, b->number);
}

void regions_rank(struct regions *regions)
{
	qsort(regions->slots, REGIONS_SLOTS, sizeof(*regions->slots), compare_heat);
}
