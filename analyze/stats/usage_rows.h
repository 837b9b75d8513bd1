/* What the tables of `top` and `files` share: a block of ranked rows for each period. */
#pragma once

#include "analyze/stats/io_tally.h"
#include "analyze/stats/periods.h"
#include "render/table.h"

#define MAX_USAGE_COLUMNS 40

/* The first columns of each row. */
enum {
	PERIOD_START,
	PERIOD_END,
	PERIOD_COLUMNS
};

/* A run of columns that may stand anywhere after those. */
enum {
	TALLY_REQUESTS,
	TALLY_READS,
	TALLY_WRITES,
	TALLY_DISCARDS,
	TALLY_IOPS,
	TALLY_READ_BYTES,
	TALLY_WRITE_BYTES,
	TALLY_DISCARD_BYTES,
	TALLY_MEAN,
	TALLY_P99,
	TALLY_MAX,
	TALLY_COLUMNS
};

struct usage_rows {
	/* Set these three in a zeroed struct. */
	enum format format;
	bool by_interval;
	size_t limit; /* of each block; 0 for none */

	/* A heading may be removed before the first row. */
	struct column columns[MAX_USAGE_COLUMNS];
	size_t first_tally_column;
	size_t most_left_out;
	struct table *table; /* table_free() ends it */
};

/* `columns` leaves the places of the period's and the tally's columns empty. */
int usage_rows_open(struct usage_rows *rows, struct output *output, const char *key,
		    const struct column *columns, size_t column_count, size_t first_tally_column);
/* How many of a block's rows are to be shown. */
size_t usage_rows_admit(struct usage_rows *rows, size_t count);
/* Fills in the shared cells, and adds the row. */
int usage_rows_add(struct usage_rows *rows, union cell *cells, const struct period *period,
		   const struct io_tally *tally);
int usage_rows_finish(struct usage_rows *rows, const struct analysis *analysis);

static inline int64_t count_cell(uint64_t count)
{
	return (int64_t)MIN(count, INT64_MAX);
}
