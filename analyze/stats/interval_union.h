/*
 * Measures the time that at least one of many intervals covers, such as a device's busy time.
 * Intervals may come in any order, and are cheapest in the order in which they end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct covered_span {
	int64_t from_ns, to_ns;
	int64_t covered_ns; /* less than the span's length once several were folded into it */
};

/* A zeroed union is empty. */
struct interval_union {
	struct covered_span *spans; /* disjoint and in order */
	size_t count;
	size_t capacity;
	size_t fold_cost; /* roughly how many items the next fold will read besides the new spans */
};

/* This is the slow path of interval_union_add(). */
int interval_union_insert(struct interval_union *set, int64_t from_ns, int64_t to_ns);

/* Returns 0 or -ENOMEM. */
static inline int interval_union_add(struct interval_union *set, int64_t from_ns, int64_t to_ns)
{
	struct covered_span *last;

	if (!set->count)
		return interval_union_insert(set, from_ns, to_ns);
	last = &set->spans[set->count - 1];
	if (from_ns < last->from_ns || from_ns > last->to_ns || to_ns < last->to_ns)
		return interval_union_insert(set, from_ns, to_ns);
	last->to_ns = to_ns;
	last->covered_ns = to_ns - last->from_ns;
	return 0;
}

/* Returns whether the union has grown enough since its last fold to pay for another. */
static inline bool interval_union_wants_fold(const struct interval_union *set, size_t min_spans)
{
	return set->count > min_spans + 2 * set->fold_cost;
}

/*
 * Replaces runs of spans by their sums, which bounds memory and leaves the total exact. The caller
 * promises that each later interval starts and ends either at one of `moments_ns`, or outside the
 * stretch from the first span to the last. This sorts `moments_ns`.
 */
void interval_union_fold(struct interval_union *set, int64_t *moments_ns, size_t moment_count);

int64_t interval_union_total(const struct interval_union *set);
/* Returns how much of this time is covered, in a union that has never been folded. */
int64_t interval_union_within(const struct interval_union *set, int64_t from_ns, int64_t to_ns);
/* Leaves the union empty and ready for use. */
void interval_union_free(struct interval_union *set);
