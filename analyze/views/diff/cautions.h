/* Why a comparison may mislead. Each sentence is added to `cautions` as by json_append(). */
#pragma once

#include "analyze/views/diff/pair.h"

/* The pairs that have few samples. Zeroed is empty. */
struct sparse_pairs {
	size_t count;
	struct pair sparsest;
};

void sparse_pairs_note(struct sparse_pairs *sparse, const struct pair *pair);
void caution_if_few(json_t **cautions, const struct sparse_pairs *sparse);
void caution_about_reports(json_t **cautions, json_t *const *reports);
/* Both reports' warnings, each marked with its side; NULL without memory. */
json_t *gather_warnings(json_t *const *reports);
