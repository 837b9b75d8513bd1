/* The view of `ioparse live`, which sums up each interval as a frame. */
#pragma once

#include "analyze/views/top/top.h"

/* The rows of one interval. A column with no width is the one that takes the room that is left. */
struct live_table {
	const struct column *columns;
	size_t column_count;
	size_t sort_column;  /* the default */
	struct value *cells; /* row after row; the table owns their text */
	size_t row_count, cell_capacity;
	const char *note; /* a constant that says what the capture lacks for this table; or NULL */
};

static inline const struct value *live_table_row(const struct live_table *table, size_t row)
{
	return table->cells + row * table->column_count;
}

/* Returns a cell that is no text as a number, or NAN if it is null. */
static inline double live_cell_number(const struct column *column, const struct value *cell)
{
	if (!cell->is_set)
		return NAN;
	return type_is_real(column->type) ? cell->real : (double)cell->integer;
}

#define HEAT_BINS 13
#define HEAT_COLUMNS 256

/* Each bin but the last holds the latencies under its limit. */
extern const int64_t heat_limits_ns[HEAT_BINS - 1];

struct heat_column {
	uint32_t counts[HEAT_BINS];
	bool is_lost; /* events were lost for most of the interval */
};

struct heat_map {
	struct heat_column columns[HEAT_COLUMNS]; /* one for each interval, the latest first */
	double queue_share; /* of the latest interval's queue and service time; or NAN */
};

enum live_pane {
	PANE_PARTIES,
	PANE_FILES,
	PANE_WAITS,
	PANE_FINDINGS,
	PANE_COUNT,
};

/* A frame points to nothing that changes, so another thread may read and free it. */
struct live_frame {
	int64_t start_ns, end_ns;
	struct label time; /* of its end; empty before the first interval */
	struct live_table devices;
	struct heat_map *heat_maps; /* one for each row of `devices` */
	struct live_table panes[PANE_COUNT];
	/* These are the report's findings, with "when" added, one for each row of their pane. */
	json_t *findings;
	json_t *new_findings; /* those of them that no earlier frame had */
	char notice[400];     /* what limits the trust in this interval, or empty */
};

void live_frame_free(struct live_frame *frame);

struct live_options {
	int64_t interval_ns;
	enum grouping grouping;
	bool is_pipe; /* A pipe brings no samples or open files in time, and cannot be read again.
		       */
	/* This takes over each frame as its interval ends. A failure ends the pass. */
	int (*deliver)(void *arg, struct live_frame *frame);
	void *arg;
};

/* Returns NULL without memory. */
void *live_create(const struct trace_info *info, const struct live_options *options);
extern const struct view_type live_view;
/* Returns what to show until the first interval has ended, or NULL without memory. */
struct live_frame *live_empty_frame(const struct trace_info *info);

/* Prints a frame as text, with at most `limit` rows in each pane unless that is 0. */
int live_frame_print(const struct live_frame *frame, struct output *output, size_t limit);
