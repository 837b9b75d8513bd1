#include "analyze/stats/coverage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/compare.h"
#include "base/util.h"

/* How many spans start no later than `time_ns`. */
static size_t count_started(const struct coverage *coverage, int64_t time_ns)
{
	size_t low = 0, high = coverage->count;

	if (high && coverage->spans[high - 1].from_ns <= time_ns)
		return high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (coverage->spans[middle].from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int coverage_insert(struct coverage *coverage, int64_t from_ns, int64_t to_ns)
{
	size_t end = count_started(coverage, to_ns), first = end;
	struct covered_span *spans;

	if (array_reserve(coverage->spans, coverage->capacity, coverage->count + 1))
		return -ENOMEM;
	spans = coverage->spans;
	for (; first && spans[first - 1].to_ns >= from_ns; first--) {
		from_ns = MIN(from_ns, spans[first - 1].from_ns);
		to_ns = MAX(to_ns, spans[first - 1].to_ns);
	}
	if (end < coverage->count)
		memmove(&spans[first + 1], &spans[end], (coverage->count - end) * sizeof(*spans));
	spans[first] = (struct covered_span){ from_ns, to_ns, to_ns - from_ns };
	coverage->count = coverage->count - end + first + 1;
	return 0;
}

static int compare_moments(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/*
 * Neighbours with no moment among them will be covered together or not at all, so only their sum
 * matters. The last span stays apart, because the next may touch it.
 */
void coverage_fold(struct coverage *coverage, int64_t *moments_ns, size_t moment_count)
{
	struct covered_span *kept = coverage->spans;
	size_t next = 0;

	if (!coverage->count)
		return;
	if (moment_count)
		qsort(moments_ns, moment_count, sizeof(*moments_ns), compare_moments);
	for (size_t i = 1; i < coverage->count; i++) {
		const struct covered_span *span = &coverage->spans[i];

		while (next < moment_count && moments_ns[next] < kept->from_ns)
			next++;
		if (i + 1 == coverage->count ||
		    (next < moment_count && moments_ns[next] <= span->to_ns)) {
			*++kept = *span;
		} else {
			kept->to_ns = span->to_ns;
			kept->covered_ns += span->covered_ns;
		}
	}
	coverage->count = kept - coverage->spans + 1;
}

int64_t coverage_total(const struct coverage *coverage)
{
	int64_t total_ns = 0;

	for (size_t i = 0; i < coverage->count; i++)
		total_ns += coverage->spans[i].covered_ns;
	return total_ns;
}

void coverage_free(struct coverage *coverage)
{
	free(coverage->spans);
	*coverage = (struct coverage){ 0 };
}
