/* A pair is one device in two reports. Functions that return JSON give NULL without memory. */
#pragma once

#include "analyze/views/diff/diff.h"
#include "analyze/views/reading.h"

/* A smaller relative change is taken for noise. */
#define MIN_NOTABLE_CHANGE 0.1

struct device_pair {
	json_t *devices[SIDES];
	const bool *is_saved; /* This has an element for each side. */
	const char *span; /* Both sides have timed this: "total", "service", or NULL for neither. */
	char title[128];
};

/* Returns a figure ("mean", "p99") of one span ("total", "queue"), or NAN if that side lacks it. */
static inline double pair_latency(const struct device_pair *pair, enum side side, const char *span,
				  const char *figure)
{
	return tree_find_number(tree_find(tree_find(pair->devices[side], "latency_ns"), span),
				figure);
}

/* Lists every figure that both sides have, with the largest change first. */
json_t *pair_compare_figures(const struct device_pair *pair, double fail_over);
/* Returns "+12%", "5.1x" or, for a share, "+12 points", for one of those figures. */
struct label format_change(const json_t *figure);
/* Says whether the device became slower or faster, and where. */
json_t *pair_judge(const struct device_pair *pair);
