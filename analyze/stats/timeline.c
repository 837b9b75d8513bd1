#include "analyze/stats/timeline.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int timeline_init(struct timeline *timeline, const struct timeline_shape *shape, int64_t start_ns)
{
	*timeline = (struct timeline){
		.cells = calloc(shape->max_cells, shape->cell_size),
		.cell_size = shape->cell_size,
		.start_ns = start_ns,
		.shift = shape->first_shift,
		.max_cells = shape->max_cells,
		.merge = shape->merge,
	};
	return timeline->cells ? 0 : -ENOMEM;
}

void timeline_free(struct timeline *timeline)
{
	free(timeline->cells);
	*timeline = (struct timeline){ 0 };
}

static void double_width(struct timeline *timeline)
{
	size_t kept = (timeline->count + 1) / 2;

	for (size_t i = 0; i < kept; i++) {
		void *cell = timeline_cell(timeline, i);

		memmove(cell, timeline_cell(timeline, 2 * i), timeline->cell_size);
		if (2 * i + 1 < timeline->count)
			timeline->merge(cell, timeline_cell(timeline, 2 * i + 1));
	}
	memset(timeline_cell(timeline, kept), 0, (timeline->count - kept) * timeline->cell_size);
	timeline->count = kept;
	timeline->shift++;
}

void timeline_widen(struct timeline *timeline, unsigned shift)
{
	while (timeline->shift < shift)
		double_width(timeline);
}

void timeline_shrink(struct timeline *timeline, size_t max_cells)
{
	char *cells;

	while (timeline->count > max_cells)
		double_width(timeline);
	timeline->max_cells = max_cells;
	cells = realloc(timeline->cells, max_cells * timeline->cell_size);
	if (cells)
		timeline->cells = cells;
}

size_t timeline_reach(struct timeline *timeline, int64_t time_ns)
{
	uint64_t elapsed_ns = time_ns > timeline->start_ns ? time_ns - timeline->start_ns : 0;
	size_t index;

	while (elapsed_ns >> timeline->shift >= timeline->max_cells)
		double_width(timeline);
	index = elapsed_ns >> timeline->shift;
	timeline->count = MAX(timeline->count, index + 1);
	return index;
}

void timeline_spread_far(struct timeline *timeline, size_t offset, int64_t from_ns, int64_t to_ns)
{
	size_t last = timeline_reach(timeline, to_ns);

	from_ns = MAX(from_ns, timeline->start_ns);
	if (from_ns >= to_ns)
		return;
	for (size_t i = timeline_reach(timeline, from_ns); i <= last; i++) {
		int64_t until_ns = i == last ? to_ns : timeline_cell_start(timeline, i + 1);

		*(int64_t *)((char *)timeline_cell(timeline, i) + offset) += until_ns - from_ns;
		from_ns = until_ns;
	}
}
