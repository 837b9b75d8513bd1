/*
 * Keeps the N items with the highest scores out of any number offered. Of
 * equal scores the first wins.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ranking {
	size_t limit; /* set this and `item_bytes` in a zeroed ranking */
	size_t item_bytes;
	size_t count;
	size_t capacity;
	uint64_t offers;
	struct ranked {
		int64_t score;
		uint64_t order;
		void *item;
	} * places; /* a heap with the lowest first; after ranking_sort(), highest first */
};

static inline bool ranking_admits(const struct ranking *ranking, int64_t score)
{
	return ranking->count < ranking->limit ||
	       (ranking->count && score > ranking->places[0].score);
}

/*
 * For a score that it admits, returns the item to fill in: zeroed, or the one that just lost its
 * place. NULL without memory.
 */
void *ranking_add(struct ranking *ranking, int64_t score);
/* Nothing may be added afterwards. */
void ranking_sort(struct ranking *ranking);
void ranking_free(struct ranking *ranking);
