/*
 * The exact time for which a device had any request in flight: the length of the union of their
 * spans. It learns of a span when that ends, so a request that turns out to be lost adds nothing.
 */
#pragma once

#include "analyze/stats/interval_union.h"
#include "analyze/track/block/tracker.h"

/* Zeroed is empty. */
struct busy_time {
	struct interval_union coverage;
	size_t fold_at; /* the number of spans that is worth a walk over the requests in flight */
};

/*
 * Spans must come in the order of their ends. Only `device`'s requests in flight can begin before
 * the latest end, so memory follows their number. Returns 0 or -ENOMEM.
 */
int busy_time_add(struct busy_time *busy, const struct device *device, int64_t from_ns,
		  int64_t to_ns);
/* Returns the total, and starts again from 0. */
int64_t busy_time_take(struct busy_time *busy);
void busy_time_free(struct busy_time *busy);
