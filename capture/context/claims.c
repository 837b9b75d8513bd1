#include "capture/context/claims.h"

#include <stdlib.h>

#include "base/util.h"

#define RANGES_IN_A_RECORD 512

static uint64_t range_end(const struct range *range)
{
	return range->sector + range->sectors;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *one = left, *other = right;

	return (one->sector > other->sector) - (one->sector < other->sector);
}

static void sort_ranges(struct range_list *list)
{
	if (list->count)
		qsort(list->ranges, list->count, sizeof(*list->ranges), compare_ranges);
}

static void record(const struct range_list *list, const struct claim_change *change, bool release)
{
	for (size_t done = 0; done < list->count;) {
		size_t end = MIN(list->count, done + RANGES_IN_A_RECORD);
		json_t *extents = json_array();

		for (; done < end; done++)
			json_array_append_new(
				extents, json_pack("[II]", (json_int_t)list->ranges[done].sector,
						   (json_int_t)list->ranges[done].sectors));
		journal_add(change->journal,
			    json_pack("{ss sI sI so}", "type", release ? "release" : "claim",
				      "file", (json_int_t)change->file,
				      release ? "until_ns" : "since_ns",
				      (json_int_t)(release ? change->now_ns : change->since_ns),
				      "extents", extents));
	}
}

/*
 * Adds to `rest` what `others` leave of the range. Calls go in order of sector, and share `next`.
 */
static int subtract(const struct range *range, const struct range_list *others, size_t *next,
		    struct range_list *rest)
{
	uint64_t at = range->sector, end = range_end(range);
	int result = 0;

	while (*next < others->count && range_end(&others->ranges[*next]) <= at)
		++*next;
	for (size_t i = *next; !result && i < others->count && others->ranges[i].sector < end;
	     i++) {
		if (others->ranges[i].sector > at)
			result = range_list_add(rest, at, others->ranges[i].sector - at);
		at = MAX(at, range_end(&others->ranges[i]));
	}
	return result || at >= end ? result : range_list_add(rest, at, end - at);
}

static int release_stale(struct range_list *claimed, const struct range_list *extents,
			 const struct claim_change *change)
{
	struct range_list stale = { 0 }, uncovered = { 0 };
	size_t kept = 0, next = 0;
	int result = 0;

	for (size_t i = 0; i < claimed->count; i++) {
		struct range range = claimed->ranges[i];

		uncovered.count = 0;
		result = result ?: subtract(&range, extents, &next, &uncovered);
		if (uncovered.count)
			result = result ?: range_list_add(&stale, range.sector, range.sectors);
		else
			claimed->ranges[kept++] = range;
	}
	claimed->count = kept;
	record(&stale, change, true);
	free(stale.ranges);
	free(uncovered.ranges);
	return result;
}

static int claim_fresh(struct range_list *claimed, const struct range_list *extents,
		       const struct claim_change *change)
{
	struct range_list fresh = { 0 };
	size_t next = 0;
	int result = 0;

	for (size_t i = 0; !result && i < extents->count; i++)
		result = subtract(&extents->ranges[i], claimed, &next, &fresh);
	for (size_t i = 0; !result && i < fresh.count; i++)
		result = range_list_add(claimed, fresh.ranges[i].sector, fresh.ranges[i].sectors);
	if (fresh.count)
		sort_ranges(claimed);
	record(&fresh, change, false);
	free(fresh.ranges);
	return result;
}

int claims_update(struct range_list *claimed, struct range_list *extents,
		  const struct claim_change *change)
{
	sort_ranges(extents);
	return release_stale(claimed, extents, change) ?: claim_fresh(claimed, extents, change);
}

void claims_release_all(struct range_list *claimed, const struct claim_change *change)
{
	record(claimed, change, true);
	claimed->count = 0;
}

void claims_repeat(const struct range_list *claimed, const struct claim_change *change)
{
	record(claimed, change, false);
}
