/* One incident triggers several kinds on several layers. These functions fold them into one. */
#pragma once

#include "analyze/views/findings/finding.h"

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

/* Whether `upper` passed requests down to another traced device. */
bool layers_has_lower(const struct layers *layers, const struct device *upper);
/* Sets above[index] for each device at any height above `lower`. `above` must start all false. */
void layers_mark_above(const struct layers *layers, const struct device *lower, bool *above);

/* Folds the findings of one device, which are those from `first` on. */
void fold_device(struct findings *findings, size_t first);
/* Folds a finding on an upper device into the finding beneath that caused it. */
int fold_layers(struct findings *findings, const struct layers *layers, size_t device_count);
/* Folds many findings of one kind on a device into the worst of them. */
void fold_repeats(struct findings *findings);
