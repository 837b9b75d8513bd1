/* Keeps the N items with the highest scores. Among equal scores the first one offered wins. */
#pragma once

#include "base/heap.h"

/* Set `limit` and `item_bytes`, and zero the rest. */
struct ranking {
	size_t limit;
	size_t item_bytes;
	size_t count, capacity;
	uint64_t offers;
	/* This is a heap with the lowest score first; ranking_sort() puts the highest first. */
	struct heap_entry *places;
};

/* Maps signed scores to the heap's unsigned keys, in the same order. */
static inline uint64_t ranking_key(int64_t score)
{
	return (uint64_t)score ^ UINT64_C(1) << 63;
}

static inline int64_t ranking_score(const struct ranking *ranking, size_t place)
{
	return (int64_t)(ranking->places[place].key ^ ranking_key(0));
}

static inline bool ranking_admits(const struct ranking *ranking, int64_t score)
{
	return ranking->count < ranking->limit ||
	       (ranking->count && score > ranking_score(ranking, 0));
}

/*
 * Takes a score that ranking_admits(), and returns the item to fill in: a zeroed one, or the one
 * that just lost its place. Returns NULL without memory.
 */
void *ranking_add(struct ranking *ranking, int64_t score);
/* Nothing may be added afterwards. */
void ranking_sort(struct ranking *ranking);
void ranking_free(struct ranking *ranking);
