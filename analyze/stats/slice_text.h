/* Reads and writes the entries of a slice_text, whose format time_slices.h gives. */
#pragma once

#include "analyze/stats/time_slices.h"

/* Appends an entry, unless nothing is left of it under the plan. Returns 0 or -ENOMEM. */
int slice_entry_write(struct slice_text *text, uint64_t position, const struct slice_shape *shape,
		      const struct histogram *measures, const struct slice_examples *examples,
		      const struct slice_plan *plan);

/* Returns the position of the entry at `*cursor`, and moves the cursor to the next entry. */
uint64_t slice_entry_skip(const char **cursor, const struct slice_shape *shape);
/* Adds the entry to `measures` and `examples`. Returns 0 or -ENOMEM. */
int slice_entry_add(const char *entry, const struct slice_shape *shape, struct histogram *measures,
		    struct slice_examples *examples);
