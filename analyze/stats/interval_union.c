#include "analyze/stats/interval_union.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

/* Returns how many spans start no later than `time_ns`. */
static size_t count_started(const struct interval_union *set, int64_t time_ns)
{
	size_t low = 0, high = set->count;

	if (high && set->spans[high - 1].from_ns <= time_ns)
		return high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->spans[middle].from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int interval_union_insert(struct interval_union *set, int64_t from_ns, int64_t to_ns)
{
	size_t end = count_started(set, to_ns), first = end;
	struct covered_span *spans;

	if (array_reserve(set->spans, set->capacity, set->count + 1))
		return -ENOMEM;
	spans = set->spans;
	for (; first && spans[first - 1].to_ns >= from_ns; first--) {
		from_ns = MIN(from_ns, spans[first - 1].from_ns);
		to_ns = MAX(to_ns, spans[first - 1].to_ns);
	}
	if (end < set->count)
		memmove(&spans[first + 1], &spans[end], (set->count - end) * sizeof(*spans));
	spans[first] = (struct covered_span){ from_ns, to_ns, to_ns - from_ns };
	set->count = set->count - end + first + 1;
	return 0;
}

static int compare_moments(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/*
 * A later interval covers either all or none of a run of spans with no moment in it, so only their
 * sum matters. The last span is kept separate, because the next interval may extend it.
 */
void interval_union_fold(struct interval_union *set, int64_t *moments_ns, size_t moment_count)
{
	struct covered_span *kept = set->spans;
	size_t next = 0;

	if (!set->count)
		return;
	if (moment_count)
		qsort(moments_ns, moment_count, sizeof(*moments_ns), compare_moments);
	for (size_t i = 1; i < set->count; i++) {
		const struct covered_span *span = &set->spans[i];

		while (next < moment_count && moments_ns[next] < kept->from_ns)
			next++;
		if (i + 1 == set->count ||
		    (next < moment_count && moments_ns[next] <= span->to_ns)) {
			*++kept = *span;
		} else {
			kept->to_ns = span->to_ns;
			kept->covered_ns += span->covered_ns;
		}
	}
	set->count = kept - set->spans + 1;
	set->fold_cost = set->count + moment_count;
}

int64_t interval_union_total(const struct interval_union *set)
{
	int64_t total_ns = 0;

	for (size_t i = 0; i < set->count; i++)
		total_ns += set->spans[i].covered_ns;
	return total_ns;
}

int64_t interval_union_within(const struct interval_union *set, int64_t from_ns, int64_t to_ns)
{
	int64_t covered_ns = 0;

	for (size_t i = count_started(set, to_ns); i && set->spans[i - 1].to_ns > from_ns; i--)
		covered_ns += MIN(set->spans[i - 1].to_ns, to_ns) -
			      MAX(set->spans[i - 1].from_ns, from_ns);
	return covered_ns;
}

void interval_union_free(struct interval_union *set)
{
	free(set->spans);
	*set = (struct interval_union){ 0 };
}
