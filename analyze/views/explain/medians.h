/* What is usual for each op on each device: over all programs, and for each of the first few. */
#pragma once

#include "analyze/track/block/lifecycle.h"
#include "base/map.h"

/* Zeroed is empty. */
struct medians {
	struct map histograms;
};

int medians_add(struct medians *medians, const struct request *request,
		const struct process *program);
/* Of requests like this one, from `program` unless that is NULL. TIME_ABSENT if too few. */
int64_t medians_get(const struct medians *medians, const struct request *request,
		    const struct process *program);
void medians_free(struct medians *medians);
