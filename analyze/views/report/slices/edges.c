/* Chooses where the page's slices meet: at round times, and closer together around findings. */
#include <stdlib.h>

#include "analyze/views/report/slices/private.h"
#include "base/array.h"
#include "render/tree.h"

/* This many findings begin and end at an edge, and the first few have finer slices. */
#define MAX_EDGED_FINDINGS 30
#define MAX_REFINED_FINDINGS 5
/* What led to a finding matters too, so the finer slices reach this part of it beyond each end. */
#define MARGIN_DIVISOR 8

struct cutting {
	struct edges *edges;
	int64_t start_ns, end_ns, width_ns;
};

static int add_edge(const struct cutting *cutting, int64_t time_ns)
{
	struct edges *edges = cutting->edges;

	if (array_reserve(edges->list, edges->capacity, edges->count + 1))
		return -ENOMEM;
	edges->list[edges->count++] = MIN(MAX(time_ns, cutting->start_ns), cutting->end_ns);
	return 0;
}

/* Returns the least round multiple of the slices' width that cuts the span into `count`. */
static int64_t round_step(const struct cutting *cutting, int64_t span_ns, size_t count)
{
	static const int64_t factors[] = { 1, 2, 5 };

	for (int64_t decade = 1; decade <= INT64_MAX / 10; decade *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
			int64_t step_ns = factors[i] * decade;

			if (step_ns % cutting->width_ns == 0 && span_ns / step_ns < (int64_t)count)
				return step_ns;
		}
	}
	return INT64_MAX;
}

static int add_steps(const struct cutting *cutting, int64_t from_ns, int64_t to_ns, int64_t step_ns)
{
	int result = 0;

	for (int64_t step = MAX(from_ns, 0) / step_ns; !result && step <= to_ns / step_ns; step++)
		result = add_edge(cutting, step * step_ns);
	return result;
}

/* The finding gets about `count` slices, and at least twice as many as its share of the rest. */
static int add_finding(const struct cutting *cutting, const json_t *finding, size_t count,
		       int64_t usual_step_ns)
{
	int64_t width_ns = cutting->width_ns, start_ns = MAX(tree_integer(finding, "start_ns"), 0);
	int64_t end_ns = MIN(MAX(tree_integer(finding, "end_ns"), start_ns), cutting->end_ns);
	int64_t margin_ns = MAX(end_ns - start_ns, 0) / MARGIN_DIVISOR;
	int64_t span_ns = end_ns - start_ns + 2 * margin_ns;
	int result = add_edge(cutting, start_ns - start_ns % width_ns) |
		     add_edge(cutting, end_ns + (width_ns - end_ns % width_ns) % width_ns);

	if (result || !count || span_ns <= 0 || span_ns > (cutting->end_ns - cutting->start_ns) / 2)
		return result;
	count = MAX(count, 3 * (size_t)(span_ns / usual_step_ns));
	return add_steps(cutting, start_ns - margin_ns, end_ns + margin_ns,
			 round_step(cutting, span_ns, count));
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

int edges_choose(struct edges *edges, const struct report_slices *sliced, const json_t *findings,
		 size_t count)
{
	struct cutting cutting = { edges, info_window_start(sliced->info),
				   info_window_end(sliced->info), sliced->slices.width_ns };
	int64_t step_ns = round_step(&cutting, cutting.end_ns - cutting.start_ns, count);
	size_t refined = MIN(json_array_size(findings), MAX_REFINED_FINDINGS), kept = 1;
	int result;

	edges->count = 0;
	result = add_steps(&cutting, cutting.start_ns, cutting.end_ns, step_ns) |
		 add_edge(&cutting, cutting.end_ns);
	for (size_t i = 0; i < MIN(json_array_size(findings), MIN(count / 4, MAX_EDGED_FINDINGS));
	     i++)
		result |= add_finding(&cutting, json_array_get(findings, i),
				      i < refined ? count / 2 / refined : 0, step_ns);
	if (result)
		return result;
	qsort(edges->list, edges->count, sizeof(*edges->list), compare_times);
	for (size_t i = 1; i < edges->count; i++)
		if (edges->list[i] != edges->list[kept - 1])
			edges->list[kept++] = edges->list[i];
	edges->count = kept;
	return 0;
}
