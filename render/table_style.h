/* What the table asks of each of its formats. Private to the table. */
#pragma once

#include "render/table.h"

struct libscols_table;

struct table {
	struct output *output;
	struct table_options options;
	const struct table_style *style;
	uint64_t blocks; /* begun so far */
	uint64_t rows;   /* in the latest block */
	bool in_block;
	char **notes;
	size_t note_count;
	size_t note_capacity;
	struct libscols_table *held; /* the block being fitted */
};

/* The last three may be NULL. A format with no `end_block` has one block, whatever the breaks. */
struct table_style {
	int (*begin_block)(struct table *table);
	int (*put_row)(struct table *table, const union cell *cells);
	int (*end_block)(struct table *table);
	void (*finish)(struct table *table, const struct warnings *warnings);
	void (*release)(struct table *table);
};

extern const struct table_style table_streamed_text;
extern const struct table_style table_fitted_text;
extern const struct table_style table_json;
extern const struct table_style table_csv;
