/* The table of `files`. */
#pragma once

#include "analyze/context/file_usage.h"
#include "analyze/render/usage_rows.h"

struct file_rows {
	struct usage_rows rows;
	const struct file_index *index;
	bool by_holder; /* a row for each holder of each file, as lsof gives */
};

int file_rows_open(struct file_rows *files, struct output *output);
/* A ledger's `show`, whose context is the struct file_rows. */
int file_rows_show(void *context, const struct period *period,
		   const struct file_usage *const *usages, size_t count);
