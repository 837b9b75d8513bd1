/* Lays requests out for a timeline: divides each into slices, and places it on a lane. */
#pragma once

#include "analyze/track/records.h"
#include "base/map.h"

struct slice {
	const char *name; /* queue, service, flush, total or unfinished */
	int64_t start_ns, end_ns;
};

/* A request's consecutive slices add up to its queue, service and flush times. Start it zeroed. */
struct slices {
	struct map issues; /* the earlier attempts of requeued requests, by id */
	struct slice *list;
	size_t count, capacity;
};

void slices_free(struct slices *slices);

/* Call this for each requeue (R). */
int slices_note_requeue(struct slices *slices, const struct request *request);
/* Call this for each request that ends. It fills `list`, which stays empty if no time is known. */
int slices_divide(struct slices *slices, const struct request *request);

/* Spans on one lane never overlap. Start it zeroed. */
struct lanes {
	/* A lane that is used again moves to the end, and leaves a vacant entry behind. */
	struct lane {
		int64_t free_from_ns;
		int number;
		uint32_t skip; /* 0, or if it is vacant, how many vacant entries end with it */
	} * by_end;
	size_t used, capacity;
	size_t count; /* of lanes */
};

/*
 * Places a span that ends no earlier than those before it. Returns its lane, which is the former
 * `count` if the lane is new, or -ENOMEM.
 */
int lanes_place(struct lanes *lanes, int64_t start_ns, int64_t end_ns);
void lanes_free(struct lanes *lanes);
