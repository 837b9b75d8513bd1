/* Which devices lie above which, as the requests that came down showed. */
#pragma once

#include "analyze/track/block/lifecycle.h"
#include "base/map.h"

/* Zeroed is empty. */
struct layers {
	struct map links; /* from a pair of indexes to the upper device */
};

static inline int layers_link(struct layers *layers, const struct device *upper,
			      const struct device *lower)
{
	uint64_t key = (uint64_t)upper->index << 32 | lower->index;

	return map_get(&layers->links, key) ? 0 : map_put(&layers->links, key, (void *)upper);
}

/* Whether requests came down from it to another traced device. */
bool layers_lie_beneath(const struct layers *layers, const struct device *upper);
/* Sets above[index] for each device that is above `lower` at any distance. It begins all false. */
void layers_mark_above(const struct layers *layers, const struct device *lower, bool *above);
