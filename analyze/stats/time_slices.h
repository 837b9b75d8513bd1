/*
 * Keeps distributions by slice of time, in bounded memory, so that those of any run of slices can
 * be added up later. A row is whatever the caller tells apart, such as one party's reads on one
 * device. It has a histogram for each of its measures, and may keep its largest examples. Slices
 * widen as the trace grows.
 *
 * A window includes both of its ends, as --start and --end do, so each edge is a slice of its own:
 * position 2N is the moment of edge N, and position 2N + 1 lies between that edge and the next.
 *
 * A row's past is kept as text, which a page can embed. The text is a list of numbers. Each is
 * written five bits at a time from the lowest, as the characters from '?' on, with 32 added to all
 * but the last.
 *
 *	ENTRY   = position, a bit for each measure present, MEASURE..., example count, examples
 *	MEASURE = count, min, [if count > 1: max - min, [if count > 2 and max > min: sum, BUCKETS]]
 *	BUCKETS = for each its count and its distance from the one before, and then 0
 */
#pragma once

#include <stddef.h>

#include "analyze/stats/histogram.h"
#include "base/map.h"

/* A script's numbers are exact to 53 bits, and one of them has a bit for each measure. */
#define MAX_SLICE_MEASURES 48
#define MAX_SLICE_EXAMPLES 10
#define MAX_EXAMPLE_FIELDS 12

struct slice_shape {
	unsigned measure_count;
	uint64_t with_buckets; /* Other measures keep only their count, sum, minimum and maximum. */
	unsigned field_count;  /* An example has this many numbers, and is ranked by the first. */
};

/* The largest comes first, and among equals the earliest. */
struct slice_examples {
	size_t count;
	uint64_t fields[MAX_SLICE_EXAMPLES][MAX_EXAMPLE_FIELDS];
};

/* A zeroed text is empty. It is not terminated. */
struct slice_text {
	char *bytes;
	size_t length, capacity;
};

struct slice_row {
	uint64_t key;
	const struct slice_shape *shape;
	struct slice_text past;
	/* The rest is the open slice, which takes the times from `from_ns` to `to_ns`. */
	int64_t from_ns, to_ns;
	struct slice_row *next_open;
	bool is_open;
	struct slice_examples examples;
	struct histogram measures[];
};

struct time_slices {
	struct map rows; /* by key */
	struct slice_row *first_open;
	int64_t width_ns; /* Edges are the multiples of this, which is 1 or 5 times a power of ten.
			   */
	int64_t first_ns, latest_ns;
	unsigned bucket_group; /* See struct slice_plan. */
	size_t bytes, max_bytes;
};

void time_slices_init(struct time_slices *slices);
void time_slices_free(struct time_slices *slices);

/* This is the slow path of time_slices_row(). */
struct slice_row *time_slices_open_row(struct time_slices *slices, const struct slice_shape *shape,
				       uint64_t key, int64_t time_ns);

/*
 * Returns the row, whose `measures` and `examples` then take what happened at that time, until the
 * next call. Times may step back. Returns NULL without memory.
 */
static inline struct slice_row *time_slices_row(struct time_slices *slices,
						const struct slice_shape *shape, uint64_t key,
						int64_t time_ns)
{
	struct slice_row *row = map_get(&slices->rows, key);

	if (likely(row && row->is_open && time_ns >= row->from_ns && time_ns <= row->to_ns))
		return row;
	return time_slices_open_row(slices, shape, key, time_ns);
}

/* Returns the fields to fill in after the first, or NULL if the example is not to be kept. */
static inline uint64_t *slice_examples_add(struct slice_examples *examples, uint64_t rank)
{
	size_t at = examples->count;

	if (at == MAX_SLICE_EXAMPLES && rank <= examples->fields[--at][0])
		return NULL;
	examples->count = at + 1;
	for (; at && examples->fields[at - 1][0] < rank; at--)
		__builtin_memcpy(examples->fields[at], examples->fields[at - 1],
				 sizeof(examples->fields[at]));
	examples->fields[at][0] = rank;
	return examples->fields[at];
}

/* Says how much to keep of rows that are added up. */
struct slice_plan {
	/* These ascend. All but the first and the last must be multiples of the slices' width. */
	const int64_t *edges_ns;
	size_t edge_count;
	int64_t width_ns; /* Without `edges_ns`, the edges are the multiples of this. */
	/* A histogram of many buckets joins this many neighbours: 1, 5, 13 or a whole octave. */
	unsigned bucket_group;
	uint64_t measures; /* This has a bit for each to keep. */
	size_t max_examples;
	/* If set, this hears of each example that is kept, and returns 0 or a negative errno. */
	int (*visit_example)(void *arg, const uint64_t *fields);
	void *arg;
};

/* Appends the sum of `count` rows of one shape to `text`, in order. Returns 0 or -ENOMEM. */
int time_slices_add_up(const struct time_slices *slices, const struct slice_row *const *rows,
		       size_t count, const struct slice_plan *plan, struct slice_text *text);
