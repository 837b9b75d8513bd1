/*
 * Scales the samples of the LRU stacks up to the whole trace. Whether one very hot block is sampled
 * is a matter of luck. So each estimate scales up only what the many cold blocks do, and compares
 * that with an exact total.
 */
#include <math.h>
#include <stdlib.h>

#include "analyze/views/workload/lru.h"
#include "base/util.h"

#define MIN_CACHE_BLOCKS 1024
#define POINTS_AN_OCTAVE 4
/* The working set is an estimate, so the curve goes a little past it to be sure of holding it. */
#define WORKING_SET_MARGIN 1.015
/* A loop's ratio drops all at once. A point is moved off a drop of this much, which it may miss. */
#define MAX_DROP 0.1

/* Returns the densest stack that shows every reuse within `blocks`, or -1. */
static int stack_for(const struct lru_cache *cache, uint64_t blocks)
{
	for (unsigned i = cache->first_stack; i < LRU_STACKS && cache->stacks[i]; i++)
		if (!cache->stacks[i]->depth || blocks <= cache->stacks[i]->depth * lru_scale(i))
			return (int)i;
	return -1;
}

static double miss_ratio(const struct lru_cache *cache, unsigned number, uint64_t blocks)
{
	const struct lru_stack *stack = cache->stacks[number];
	uint64_t distance = blocks / lru_scale(number), misses = stack->accesses;
	unsigned buckets =
		distance < 2 * MAX_LRU_DEPTH ? lru_bucket_of(distance) : DISTANCE_BUCKETS;

	for (unsigned i = 0; i < buckets; i++)
		misses -= stack->reuses[i];
	return (double)misses * (double)lru_scale(number) / (double)cache->accesses;
}

/* Returns the step from `blocks` to the next size, if each power of two has `steps` of them. */
static uint64_t step_at(uint64_t blocks, unsigned steps)
{
	return (UINT64_C(1) << (63 - __builtin_clzll(blocks))) / steps;
}

static bool is_at_drop(const struct lru_cache *cache, uint64_t blocks)
{
	uint64_t step = step_at(blocks, OCTAVE_BUCKETS);
	int stack = stack_for(cache, blocks + step);

	return stack >= 0 && stack_for(cache, blocks) > 0 &&
	       miss_ratio(cache, stack, blocks - step) - miss_ratio(cache, stack, blocks + step) >
		       MAX_DROP;
}

size_t lru_curve(const struct lru_cache *cache, double working_set, struct curve_point *points)
{
	double first_use_ratio = fmin(working_set / (double)cache->accesses, 1), ratio = 1;
	uint64_t blocks = MIN_CACHE_BLOCKS, last = MIN_CACHE_BLOCKS;
	size_t count = 0;

	if (!cache->accesses)
		return 0;
	while ((double)last < working_set * WORKING_SET_MARGIN)
		last += step_at(last, OCTAVE_BUCKETS);
	while (count + 1 < MAX_CURVE_POINTS) {
		uint64_t step;
		int stack;

		while (blocks < last && is_at_drop(cache, blocks))
			blocks += step_at(blocks, OCTAVE_BUCKETS);
		stack = stack_for(cache, blocks);
		if (blocks >= last || stack < 0)
			break;
		ratio = fmax(fmin(ratio, miss_ratio(cache, stack, blocks)), first_use_ratio);
		points[count++] = (struct curve_point){ blocks, ratio };
		step = step_at(blocks, POINTS_AN_OCTAVE);
		blocks += step - blocks % step;
	}
	points[count++] = (struct curve_point){ last, first_use_ratio };
	return count;
}

static int compare_counts(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

double lru_hottest_share(const struct lru_cache *cache, double fraction)
{
	int number = stack_for(cache, UINT64_MAX);
	const struct lru_stack *stack = number < 0 ? NULL : cache->stacks[number];
	uint32_t *counts = stack ? calloc(stack->blocks, sizeof(*counts)) : NULL;
	double cold_accesses = 0, cold_blocks;
	size_t count = 0;

	if (!counts)
		return NAN;
	for (uint32_t i = 0; i < stack->used_slots; i++)
		if (stack->slots[i].accesses)
			counts[count++] = stack->slots[i].accesses;
	qsort(counts, count, sizeof(*counts), compare_counts);
	cold_blocks = (1 - fraction) * (double)count;
	for (size_t i = 0; (double)i < cold_blocks; i++)
		cold_accesses += counts[i] * fmin(cold_blocks - (double)i, 1);
	free(counts);
	return fmax(1 - cold_accesses * (double)lru_scale(number) / (double)cache->accesses,
		    fraction);
}

double lru_overwrite_share(const struct lru_cache *cache, uint64_t written, unsigned age)
{
	int number = stack_for(cache, UINT64_MAX);

	if (number < 0 || !written)
		return NAN;
	return fmax(1 - (double)(cache->stacks[number]->fresh_writes[age] * lru_scale(number)) /
				    (double)written,
		    0);
}

bool lru_is_coarse(const struct lru_cache *cache)
{
	for (unsigned i = 0; i < LRU_STACKS; i++)
		if (cache->stacks[i] && cache->stacks[i]->depth &&
		    cache->stacks[i]->depth < MAX_LRU_DEPTH)
			return true;
	return false;
}
