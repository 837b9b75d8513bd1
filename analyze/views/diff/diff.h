/* What changed between two reports, as a JSON document, which docs/diff.md describes. */
#pragma once

#include "analyze/analysis.h"
#include "render/document.h"

#define DIFF_SCHEMA 1

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

extern const char *const side_names[SIDES];

struct diff_options {
	const char *sources[SIDES]; /* These are the names that the user typed. */
	json_t *reports[SIDES]; /* A saved one may have any shape. The diff shares their parts. */
	bool is_saved[SIDES];
	double fail_over; /* Latency that grows by more is a regression. It may be NAN. */
};

/* The caller owns the document, which is NULL without memory. */
json_t *diff_build(const struct diff_options *options);

/* Tells whether any device has a latency on both sides. If none has, nothing can regress. */
bool diff_compares_latency(const json_t *diff);
/* The list borrows each kind from the document. */
void diff_list_warnings(const json_t *diff, struct warnings *warnings);

extern const struct layout diff_layout;

/*
 * Loads what `ioparse report --format json` saved, less the devices that the filter leaves out.
 * Returns 1 with the report, which the caller owns; 0 if `name` is no JSON document, in which case
 * none of it was consumed; or a negative errno.
 */
int saved_report_load(json_t **report, const char *name, const struct analysis_options *options,
		      struct error *error);
