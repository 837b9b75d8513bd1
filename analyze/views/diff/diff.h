/* What changed between two reports, as a JSON document, which docs/diff.md describes. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/warnings.h"

#define DIFF_SCHEMA 1

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

extern const char *const side_names[SIDES];

struct diff_options {
	const char *sources[SIDES]; /* as typed */
	json_t *reports[SIDES]; /* a saved one may have any shape; the diff shares their parts */
	double fail_over;       /* the growth in latency that is a regression, or NAN */
};

/* The caller owns the document, which is NULL without memory. */
json_t *diff_build(const struct diff_options *options);

/* Whether any device has a latency on both sides, without which there can be no regression. */
bool diff_compares_latency(const json_t *diff);
/* The list borrows each kind from the document. */
void diff_list_warnings(const json_t *diff, struct warnings *warnings);
