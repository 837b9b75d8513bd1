/*
 * Holds a series of equal time buckets in bounded memory. Their width is a power of two. Whenever
 * the trace outgrows the series, the width doubles and neighbours are merged. The caller defines
 * the cell, and a zeroed cell must mean that nothing happened.
 */
#pragma once

#include <stdint.h>

#include "base/util.h"

struct timeline_shape {
	size_t cell_size;
	size_t max_cells;     /* at least 2; a trace that has outgrown them fills over half */
	unsigned first_shift; /* buckets start out 1 << first_shift nanoseconds wide */
	/* Adds the bucket `later` to its neighbour `earlier`. Either may be zeroed. */
	void (*merge)(void *earlier, const void *later);
};

struct timeline {
	char *cells;
	size_t cell_size;
	size_t count; /* up to the latest cell that was asked for */
	int64_t start_ns;
	unsigned shift;
	size_t max_cells;
	void (*merge)(void *earlier, const void *later);
};

/* Allocates all that it will ever need. Returns 0 or -ENOMEM. */
int timeline_init(struct timeline *timeline, const struct timeline_shape *shape, int64_t start_ns);
/* Accepts a zeroed timeline. */
void timeline_free(struct timeline *timeline);

/* Extends the series to hold `time_ns`, widening the buckets if it must. Returns its index. */
size_t timeline_reach(struct timeline *timeline, int64_t time_ns);
/* Widens the buckets to at least 1 << shift, so that several timelines can share an axis. */
void timeline_widen(struct timeline *timeline, unsigned shift);
/* Lowers max_cells (to at least 2), widening the buckets if it must, and frees the rest. */
void timeline_shrink(struct timeline *timeline, size_t max_cells);

static inline int64_t timeline_width_ns(const struct timeline *timeline)
{
	return INT64_C(1) << timeline->shift;
}

static inline int64_t timeline_cell_start(const struct timeline *timeline, size_t index)
{
	return timeline->start_ns + ((int64_t)index << timeline->shift);
}

/* `index` must be below max_cells. Cells from `count` on are zeroed. */
static inline void *timeline_cell(const struct timeline *timeline, size_t index)
{
	return timeline->cells + index * timeline->cell_size;
}

/*
 * Returns the cell that holds `time_ns`; a time before the start counts as the start. Asking for a
 * later time than ever before may merge cells, which invalidates earlier pointers and indexes.
 */
static inline void *timeline_at(struct timeline *timeline, int64_t time_ns)
{
	uint64_t index = (uint64_t)(time_ns - timeline->start_ns) >> timeline->shift;

	if (unlikely(index >= timeline->count || time_ns < timeline->start_ns))
		index = timeline_reach(timeline, time_ns);
	return timeline_cell(timeline, index);
}

/* This is the slow path of timeline_spread(), for a span of several buckets. */
void timeline_spread_far(struct timeline *timeline, size_t offset, int64_t from_ns, int64_t to_ns);

/*
 * Adds to the int64_t at `offset` in each cell the nanoseconds that the span overlaps it. Divided
 * by the width, the sum is the mean number of spans open at once: a queue's depth.
 */
static inline void timeline_spread(struct timeline *timeline, size_t offset, int64_t from_ns,
				   int64_t to_ns)
{
	char *last = timeline_at(timeline, to_ns);
	uint64_t differing = (from_ns - timeline->start_ns) ^ (to_ns - timeline->start_ns);

	if (likely(from_ns >= timeline->start_ns && !(differing >> timeline->shift)))
		*(int64_t *)(last + offset) += to_ns - from_ns;
	else
		timeline_spread_far(timeline, offset, from_ns, to_ns);
}
