/*
 * The sealed set is an interval tree over time, laid out in one sorted array. An extent's pivot is
 * the roundest time in its life. Extents of one pivot were all owned at that moment, so they seldom
 * overlap, however often the same sectors are reused. A search tries one pivot of each roundness.
 */
#include "formats/context/extents.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"

#define MAX_EXTENTS (1 << 24)
#define STILL_OWNED UINT64_MAX

struct extent {
	struct place place;
	uint64_t since_ns, until_ns;
	/* Sealing sets these two. */
	uint64_t pivot_ns;
	uint64_t reach; /* the furthest end of any extent up to this one, of its pivot and device */
	uint32_t file;
	uint32_t order;
};

static uint64_t place_end(const struct place *place)
{
	return place->sector + place->sectors;
}

static int add(struct extent_set *set, struct extent extent)
{
	if (set->count == MAX_EXTENTS)
		return -E2BIG;
	if (array_reserve(set->extents, set->capacity, set->count + 1))
		return -ENOMEM;
	extent.order = (uint32_t)set->count;
	set->extents[set->count++] = extent;
	return 0;
}

int extent_set_claim(struct extent_set *set, struct place place, uint32_t file, uint64_t since_ns)
{
	return add(set, (struct extent){ place, since_ns, STILL_OWNED, .file = file });
}

int extent_set_release(struct extent_set *set, struct place place, uint32_t file, uint64_t until_ns)
{
	return add(set, (struct extent){ place, 0, MIN(until_ns, STILL_OWNED - 1), .file = file });
}

static int compare_places(const struct extent *one, const struct extent *other)
{
	return COMPARE(one->pivot_ns, other->pivot_ns)
		       ?: COMPARE(one->place.device, other->place.device)
		       ?: COMPARE(one->place.sector, other->place.sector);
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *one = left, *other = right;

	return compare_places(one, other)
		       ?: COMPARE(one->file, other->file) ?: COMPARE(one->order, other->order);
}

static bool is_about(const struct extent *record, const struct extent *claim)
{
	return claim && claim->until_ns == STILL_OWNED && claim->file == record->file &&
	       claim->place.device == record->place.device &&
	       claim->place.sector == record->place.sector &&
	       claim->place.sectors == record->place.sectors;
}

/* Sorting puts each release, and each claim that a flight recorder repeated, after its claim. */
static void pair_releases(struct extent_set *set)
{
	struct extent *latest = NULL;
	size_t kept = 0;

	qsort(set->extents, set->count, sizeof(*set->extents), compare_extents);
	for (size_t i = 0; i < set->count; i++) {
		struct extent record = set->extents[i];

		if (is_about(&record, latest)) {
			latest->until_ns = record.until_ns;
		} else if (record.until_ns == STILL_OWNED) {
			latest = &set->extents[kept++];
			*latest = record;
		}
	}
	set->count = kept;
}

/* `level` is a power of two. Returns the pivot of that roundness whose extents may hold the time.
 */
static uint64_t pivot_near(uint64_t clock_ns, uint64_t level)
{
	return (clock_ns & ~(level - 1)) | level;
}

static bool are_of_one_run(const struct extent *one, const struct extent *other)
{
	return one->pivot_ns == other->pivot_ns && one->place.device == other->place.device;
}

void extent_set_seal(struct extent_set *set)
{
	if (!set->count)
		return;
	pair_releases(set);
	for (struct extent *extent = set->extents; extent < set->extents + set->count; extent++) {
		uint64_t differing = (extent->since_ns ^ extent->until_ns) | 1;
		uint64_t level = UINT64_C(1) << (63 - __builtin_clzll(differing));

		extent->pivot_ns = pivot_near(extent->until_ns, level);
		set->levels |= level;
	}
	qsort(set->extents, set->count, sizeof(*set->extents), compare_extents);
	for (struct extent *extent = set->extents; extent < set->extents + set->count; extent++) {
		extent->reach = place_end(&extent->place);
		if (extent > set->extents && are_of_one_run(extent, extent - 1))
			extent->reach = MAX(extent->reach, extent[-1].reach);
	}
}

void extent_set_find_owning(const struct extent_set *set, bool *owning)
{
	for (size_t i = 0; i < set->count; i++)
		owning[set->extents[i].file] |= set->extents[i].until_ns == STILL_OWNED;
}

void extent_set_renumber(struct extent_set *set, const uint32_t *numbers)
{
	for (size_t i = 0; i < set->count; i++)
		set->extents[i].file = numbers[set->extents[i].file];
}

void extent_set_free(struct extent_set *set)
{
	free(set->extents);
	*set = (struct extent_set){ 0 };
}

static size_t first_extent_after(const struct extent_set *set, const struct extent *wanted)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_places(&set->extents[middle], wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool holds_at(const struct extent *extent, uint64_t clock_ns)
{
	return extent->since_ns <= clock_ns && clock_ns <= extent->until_ns;
}

static void end_place_by(struct place *place, uint64_t end)
{
	place->sectors = (uint32_t)MIN(place->sectors, end - place->sector);
}

/* Looks among the extents of one pivot. Returns false once the sector has two owners. */
static bool search_pivot(const struct extent_set *set, uint64_t pivot_ns, struct place *place,
			 uint64_t clock_ns, uint32_t *owner)
{
	const struct extent wanted = { *place, .pivot_ns = pivot_ns };
	size_t after = first_extent_after(set, &wanted);

	for (size_t i = after; i < set->count; i++) {
		const struct extent *later = &set->extents[i];

		if (!are_of_one_run(later, &wanted) || later->place.sector >= place_end(place))
			break;
		if (holds_at(later, clock_ns))
			end_place_by(place, later->place.sector);
	}
	for (size_t i = after; i-- > 0;) {
		const struct extent *earlier = &set->extents[i];

		if (!are_of_one_run(earlier, &wanted) || earlier->reach <= place->sector)
			break;
		if (place_end(&earlier->place) <= place->sector || !holds_at(earlier, clock_ns))
			continue;
		end_place_by(place, place_end(&earlier->place));
		if (*owner != NO_FILE && *owner != earlier->file)
			return false;
		*owner = earlier->file;
	}
	return true;
}

uint32_t extent_set_owner(const struct extent_set *set, struct place *place, uint64_t clock_ns)
{
	uint32_t owner = NO_FILE;

	for (uint64_t levels = set->levels; levels; levels &= levels - 1)
		if (!search_pivot(set, pivot_near(clock_ns, levels & -levels), place, clock_ns,
				  &owner))
			return NO_FILE;
	return owner;
}
