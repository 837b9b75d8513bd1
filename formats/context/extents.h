/* Which file owned a sector at a given time. A zeroed set is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_FILE UINT32_MAX

/* A run of sectors on a whole disk or a volume; never on a partition. */
struct place {
	uint32_t device;
	uint32_t sectors;
	uint64_t sector;
};

struct extent_set {
	struct extent *extents;
	size_t count, capacity;
	uint64_t levels; /* has the lowest set bit of each extent's pivot */
};

/* Call these in time order. A release must name its place exactly as it was claimed. */
int extent_set_claim(struct extent_set *set, struct place place, uint32_t file, uint64_t since_ns);
int extent_set_release(struct extent_set *set, struct place place, uint32_t file,
		       uint64_t until_ns);
/* Call this after the last claim or release, and before the first search. */
void extent_set_seal(struct extent_set *set);
/* In a sealed set, sets `owning[file]` for each file that owned sectors when the capture ended. */
void extent_set_find_owning(const struct extent_set *set, bool *owning);
/* In a sealed set, gives the extents of each file to `numbers[file]`. */
void extent_set_renumber(struct extent_set *set, const uint32_t *numbers);
void extent_set_free(struct extent_set *set);

/*
 * Returns the owner of the place's first sector, or NO_FILE if it has none or several. Shortens the
 * place to the part for which that answer holds.
 */
uint32_t extent_set_owner(const struct extent_set *set, struct place *place, uint64_t clock_ns);
