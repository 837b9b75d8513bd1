/*
 * Counts exactly, in fixed memory, how many I/Os start in each region of a device. Regions are
 * 1 MiB at first, and double in size whenever more than MAX_REGIONS of them have been touched.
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

/* This is a hash table, which is empty when zeroed. */
struct regions {
	unsigned doublings;
	unsigned count;
	struct region slots[REGIONS_SLOTS];
};

static inline uint64_t regions_sectors(const struct regions *regions)
{
	return UINT64_C(1) << (REGIONS_FINEST_SHIFT + regions->doublings);
}

/* Fibonacci hashing spreads neighbouring regions without collisions. */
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

/* Copies up to `max` regions to `hottest`, the one with most I/Os first, and returns how many. */
size_t regions_hottest(const struct regions *regions, struct region *hottest, size_t max);
