/* The table of `files`. */
#pragma once

#include "analyze/stats/usage_rows.h"
#include "analyze/views/files/file_usage.h"

struct file_rows {
	struct usage_rows rows;
	const struct file_index *index;
	bool by_holder; /* a row for each holder of each file, as lsof gives */
};

int file_rows_open(struct file_rows *files, struct output *output);
/* A ledger's `show`, whose context is the struct file_rows. */
int file_rows_show(void *arg, const struct period *period, const struct file_usage *const *usages,
		   size_t count);
