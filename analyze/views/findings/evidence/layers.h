/* Which devices lie on which, by number, as the capture's meta and the trace's remaps show. */
#pragma once

#include "analyze/trace_info.h"
#include "base/map.h"

#define MAX_MEMBERS 64
#define MD_MAJOR 9

/* The devices directly beneath one, with each partition replaced by its disk. */
struct members {
	uint32_t numbers[MAX_MEMBERS];
	size_t count;
};

/* Zeroed is empty. */
struct layers {
	struct map members; /* by the number of the upper device */
};

/* These two return 0 or -ENOMEM. */
int layers_link(struct layers *layers, uint32_t upper, uint32_t lower);
int layers_read_meta(struct layers *layers, const struct meta *meta);
void layers_free(struct layers *layers);

/* Returns NULL for a device with nothing beneath it. */
static inline const struct members *layers_members(const struct layers *layers, uint32_t upper)
{
	return map_get(&layers->members, upper);
}

/* Whether `upper` lies on `lower`, at any distance. */
bool layers_is_above(const struct layers *layers, uint32_t upper, uint32_t lower);
/* Whether the two are the same device, or one lies on the other, or a third lies on both. */
bool layers_are_related(const struct layers *layers, uint32_t one, uint32_t other);
