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
	/* Sealing sets this to the furthest end of any extent up to this one on its device. */
	uint64_t reach;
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

static int compare_extents(const void *left, const void *right)
{
	const struct extent *one = left, *other = right;

	if (one->place.device != other->place.device)
		return one->place.device < other->place.device ? -1 : 1;
	if (one->place.sector != other->place.sector)
		return one->place.sector < other->place.sector ? -1 : 1;
	if (one->file != other->file)
		return one->file < other->file ? -1 : 1;
	return one->order < other->order ? -1 : 1;
}

static bool is_about(const struct extent *record, const struct extent *claim)
{
	return claim && claim->until_ns == STILL_OWNED && claim->file == record->file &&
	       claim->place.device == record->place.device &&
	       claim->place.sector == record->place.sector &&
	       claim->place.sectors == record->place.sectors;
}

/* Sorting puts each release, and each claim that a flight recorder repeated, after its claim. */
void extent_set_seal(struct extent_set *set)
{
	struct extent *latest = NULL;
	size_t kept = 0;

	if (set->count)
		qsort(set->extents, set->count, sizeof(*set->extents), compare_extents);
	for (size_t i = 0; i < set->count; i++) {
		struct extent record = set->extents[i];

		if (is_about(&record, latest)) {
			latest->until_ns = record.until_ns;
		} else if (record.until_ns == STILL_OWNED) {
			record.reach = place_end(&record.place);
			if (latest && latest->place.device == record.place.device)
				record.reach = MAX(record.reach, latest->reach);
			latest = &set->extents[kept++];
			*latest = record;
		}
	}
	set->count = kept;
}

void extent_set_free(struct extent_set *set)
{
	free(set->extents);
	*set = (struct extent_set){ 0 };
}

static size_t first_extent_after(const struct extent_set *set, const struct place *place)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct place *other = &set->extents[middle].place;

		if (other->device < place->device ||
		    (other->device == place->device && other->sector <= place->sector))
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

uint32_t extent_set_owner(const struct extent_set *set, struct place *place, uint64_t clock_ns)
{
	size_t after = first_extent_after(set, place);
	uint32_t owner = NO_FILE;
	bool contested = false;

	for (size_t i = after; i < set->count; i++) {
		const struct extent *later = &set->extents[i];

		if (later->place.device != place->device || later->place.sector >= place_end(place))
			break;
		if (holds_at(later, clock_ns))
			end_place_by(place, later->place.sector);
	}
	for (size_t i = after; i-- > 0;) {
		const struct extent *earlier = &set->extents[i];

		if (earlier->place.device != place->device || earlier->reach <= place->sector)
			break;
		if (place_end(&earlier->place) <= place->sector || !holds_at(earlier, clock_ns))
			continue;
		contested |= owner != NO_FILE && owner != earlier->file;
		owner = earlier->file;
		end_place_by(place, place_end(&earlier->place));
	}
	return contested ? NO_FILE : owner;
}
