/*
 * Where on a device I/O starts: exact counts in fixed memory. Regions begin at 1 MiB, and double
 * whenever more than MAX_REGIONS of them have been touched.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/util.h"

#define REGIONS_SLOT_BITS 10
#define REGIONS_SLOTS (1 << REGIONS_SLOT_BITS)
#define MAX_REGIONS (REGIONS_SLOTS / 2)
#define REGIONS_FINEST_SHIFT 11

struct region {
	uint64_t number; /* its first sector, divided by regions_sectors() */
	uint64_t ios;    /* 0 in a free slot */
};

/* Zeroed is empty. */
struct regions {
	unsigned doublings;
	unsigned count;
	struct region slots[REGIONS_SLOTS];
};

static inline uint64_t regions_sectors(const struct regions *regions)
{
	return UINT64_C(1) << (REGIONS_FINEST_SHIFT + regions->doublings);
}

/* Fibonacci hashing, which spreads neighbouring regions without collisions. */
static inline struct region *regions_slot(struct regions *regions, uint64_t number)
{
	size_t at = number * 0x9e3779b97f4a7c15 >> (64 - REGIONS_SLOT_BITS);

	while (regions->slots[at].number != number && regions->slots[at].ios)
		at = (at + 1) % REGIONS_SLOTS;
	return &regions->slots[at];
}

void regions_coarsen(struct regions *regions);

static inline void regions_add(struct regions *regions, uint64_t sector)
{
	uint64_t number = sector >> (REGIONS_FINEST_SHIFT + regions->doublings);
	struct region *region = regions_slot(regions, number);

	if (likely(region->ios++))
		return;
	region->number = number;
	regions->count++;
	while (regions->count > MAX_REGIONS)
		regions_coarsen(regions);
}

/* Puts the `count` regions at the start of `slots`, hottest first. Nothing may be added later. */
void regions_rank(struct regions *regions);
