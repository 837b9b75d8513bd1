#include "analyze/views/export/lanes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static size_t count_free(const struct lanes *lanes, int64_t time_ns)
{
	size_t low = 0, high = lanes->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (lanes->by_end[middle].free_from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The tightest fit leaves the lanes that have long been free for the long spans still to end. */
int lanes_place(struct lanes *lanes, int64_t start_ns, int64_t end_ns)
{
	size_t free_lanes = count_free(lanes, start_ns);
	int number = (int)lanes->count;

	if (free_lanes) {
		struct lane *tightest = &lanes->by_end[free_lanes - 1];

		number = tightest->number;
		memmove(tightest, tightest + 1, (lanes->count-- - free_lanes) * sizeof(*tightest));
	} else if (array_reserve(lanes->by_end, lanes->capacity, lanes->count + 1)) {
		return -ENOMEM;
	}
	lanes->by_end[lanes->count++] = (struct lane){ end_ns, number };
	return number;
}

void lanes_free(struct lanes *lanes)
{
	free(lanes->by_end);
}
