/* How long one process, or group of them, had any request outstanding. Zeroed is empty. */
#pragma once

#include "analyze/stats/interval_union.h"
#include "analyze/track/block/tracker.h"

struct waiting {
	struct interval_union spans; /* interval_union_total() is the answer, and
					interval_union_free() frees it */
	size_t spans_after_folding;
};

/* Adds the part of a request's life, ended or not, that lies between two times. */
int waiting_add(struct waiting *waiting, const struct tracker *tracker,
		const struct request *request, int64_t from_ns, int64_t to_ns);
