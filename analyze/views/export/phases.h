/* A request's life as consecutive spans, whose sums are its queue, service and flush times. */
#pragma once

#include "analyze/track/block/lifecycle.h"
#include "base/map.h"

struct phase {
	const char *name; /* queue, service, flush, total or unfinished */
	int64_t start_ns, end_ns;
};

/* Zeroed is empty. */
struct phases {
	struct map issues; /* the earlier attempts of requeued requests, by id */
	struct phase *list;
	size_t count, capacity;
};

void request_phases_free(struct phases *phases);

/* Call it for each R. */
int phases_note_requeue(struct phases *phases, const struct request *request);
/* Call it for each request that ends. Fills `list`, which is empty if no span is known. */
int phases_divide(struct phases *phases, const struct request *request);
