/* One device, as the two reports describe it. */
#pragma once

#include "analyze/views/diff/diff.h"
#include "analyze/views/report/reading.h"

/* A relative change below this is taken for noise. */
#define NOTABLE_CHANGE 0.1

struct pair {
	json_t *devices[SIDES];
	const char *span; /* "total" or "service", whichever both sides have timed; or NULL */
	char title[128];
};

struct pair pair_make(json_t *before, json_t *after);

/* A figure ("mean", "p99", "count") of one span ("total", "queue") on one side. NAN if absent. */
static inline double pair_latency(const struct pair *pair, enum side side, const char *span,
				  const char *figure)
{
	return json_number_at(json_at(json_at(pair->devices[side], "latency_ns"), span), figure);
}

/* Every figure that both sides have, largest change first. NULL without memory, as below. */
json_t *pair_compare_figures(const struct pair *pair, double fail_over);
/* Whether it became slower or faster, and where. */
json_t *pair_judge(const struct pair *pair);
/* Its row in the document's "devices". */
json_t *pair_describe(const struct pair *pair, double fail_over);
