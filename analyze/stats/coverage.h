/* The length of the union of spans of time, which arrive roughly in the order in which they end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct covered_span {
	int64_t from_ns, to_ns;
	int64_t covered_ns; /* less than the span's length once several were folded into it */
};

/* Zeroed is empty. */
struct coverage {
	struct covered_span *spans; /* disjoint and in order */
	size_t count;
	size_t capacity;
};

int coverage_insert(struct coverage *coverage, int64_t from_ns, int64_t to_ns);

static inline int coverage_add(struct coverage *coverage, int64_t from_ns, int64_t to_ns)
{
	struct covered_span *last;

	if (!coverage->count)
		return coverage_insert(coverage, from_ns, to_ns);
	last = &coverage->spans[coverage->count - 1];
	if (from_ns < last->from_ns || from_ns > last->to_ns || to_ns < last->to_ns)
		return coverage_insert(coverage, from_ns, to_ns);
	last->to_ns = to_ns;
	last->covered_ns = to_ns - last->from_ns;
	return 0;
}

/*
 * Saves memory and loses nothing, on the promise that each later span starts and ends either at
 * one of `moments_ns`, which this sorts, or no earlier than every span so far has ended.
 */
void coverage_fold(struct coverage *coverage, int64_t *moments_ns, size_t moment_count);

int64_t coverage_total(const struct coverage *coverage);
void coverage_free(struct coverage *coverage);
