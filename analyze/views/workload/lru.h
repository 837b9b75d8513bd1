/*
 * Simulates LRU caches of every size at once, in bounded memory, by spatial sampling (SHARDS).
 *
 * A block is sampled or not by a hash of its number, so a sampled block shows all its accesses. One
 * rate cannot serve both a cache of 4 MiB and one of 4 TiB. So there are several stacks, each of
 * which samples a quarter of the blocks of the one before, and each size is read from the densest
 * stack that is deep enough for it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LRU_STACKS 12
#define MAX_LRU_DEPTH 16384
/* Reuse distances are counted in buckets, of which each power of two has this many. */
#define OCTAVE_BUCKETS 32
#define DISTANCE_BUCKETS (11 * OCTAVE_BUCKETS)
#define OVERWRITE_AGES 4

/* A write is tested for having overwritten one of at most each of these ages. */
extern const int64_t overwrite_ages_ns[OVERWRITE_AGES];

struct lru_entry {
	uint64_t block;
	uint32_t accesses;   /* 0 in a slot whose block has moved to a later one */
	uint32_t written_ms; /* one more than the time of its last write, or 0 */
};

/* Each access moves its block to the next free slot, so the slots are in order of last use. */
struct lru_stack {
	struct lru_entry *slots;
	uint16_t *index; /* an open-addressing table of slot numbers, counted from 1 */
	uint32_t slot_count, used_slots, blocks;
	/* Distances from here on may have been missed. It is 0 while no block has been dropped. */
	uint32_t depth;
	uint64_t accesses;
	uint64_t reuses[DISTANCE_BUCKETS];
	uint64_t fresh_writes[OVERWRITE_AGES]; /* those that overwrote nothing of that age */
	/* These say which slots hold a block, and how many do in each 64 and in each 1,024. */
	uint64_t held[2 * MAX_LRU_DEPTH / 64];
	uint8_t held_in_word[2 * MAX_LRU_DEPTH / 64];
	uint16_t held_in_group[2 * MAX_LRU_DEPTH / 1024];
};

/* All the caches of a pass share one of these, and grow less deep as it runs out. */
struct lru_budget {
	size_t bytes;
	unsigned shortage; /* The depth is MAX_LRU_DEPTH divided by 4 this many times. */
};

/* Zeroed, it has seen no access. */
struct lru_cache {
	struct lru_stack *stacks[LRU_STACKS]; /* NULL until it samples a block */
	unsigned first_stack;                 /* The denser ones cost too much, and are gone. */
	uint64_t requests, accesses;
};

/* `written_ns` is the time of a write, and negative for a read. Returns 0 or -ENOMEM. */
int lru_access(struct lru_cache *cache, struct lru_budget *budget, uint64_t first_block,
	       uint64_t blocks, int64_t written_ns);
void lru_free(struct lru_cache *cache);

static inline unsigned lru_bucket_of(uint32_t distance)
{
	unsigned shift = 26 - __builtin_clz(distance | OCTAVE_BUCKETS);

	return shift * OCTAVE_BUCKETS + (distance >> shift);
}

/* This stack samples one block in so many. */
static inline uint64_t lru_scale(unsigned stack)
{
	return UINT64_C(1) << 2 * stack;
}

/* The rest is in estimates.c. Each returns NAN if the samples cannot tell. */

struct curve_point {
	uint64_t blocks;
	double miss_ratio;
};

#define MAX_CURVE_POINTS 160

/* Fills in the miss ratios from 4 MiB to just past `working_set` blocks. Returns how many. */
size_t lru_curve(const struct lru_cache *cache, double working_set, struct curve_point *points);
/* Returns the share of all accesses that went to the hottest `fraction` of the blocks. */
double lru_hottest_share(const struct lru_cache *cache, double fraction);
/* Returns the share of the `written` blocks that overwrote a write of at most that age. */
double lru_overwrite_share(const struct lru_cache *cache, uint64_t written, unsigned age);
/* Tells whether a lack of memory made any of its stacks shallower than MAX_LRU_DEPTH. */
bool lru_is_coarse(const struct lru_cache *cache);
