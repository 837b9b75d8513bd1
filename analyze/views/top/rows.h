/* The table of `top`. */
#pragma once

#include "analyze/stats/usage_rows.h"
#include "analyze/views/top/process_usage.h"

/* Text leaves out the columns that this grouping, or a trace without samples, cannot fill. */
int process_rows_open(struct usage_rows *rows, struct output *output, enum grouping grouping,
		      bool with_samples, int order);
/* A ledger's `show`, whose context is the struct usage_rows. */
int process_rows_show(void *arg, const struct period *period,
		      const struct process_usage *const *usages, size_t count);
