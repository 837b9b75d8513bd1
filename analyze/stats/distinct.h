/*
 * Counts distinct keys in fixed memory, with a standard error of 0.4%. These are the registers of
 * HyperLogLog. The count grows, whenever a register does, by the inverse of the chance of that.
 */
#pragma once

#include <stdint.h>

#define DISTINCT_INDEX_BITS 16
#define DISTINCT_REGISTERS (1 << DISTINCT_INDEX_BITS)

/* Zeroed, it has seen no key. */
struct distinct_counter {
	double count;
	double saturation; /* This is the chance that a new key changes no register. */
	uint8_t ranks[DISTINCT_REGISTERS];
};

/* Neighbouring keys must get unrelated hashes, which one multiplication does not give. */
static inline uint64_t distinct_hash(uint64_t key)
{
	key = (key + 1) * 0x9e3779b97f4a7c15;
	key = (key ^ key >> 32) * 0xd6e8feb86659fd93;
	return (key ^ key >> 32) * 0xd6e8feb86659fd93;
}

/* Takes the key's distinct_hash(). Returns how much the count grew, which is usually 0. */
static inline double distinct_add(struct distinct_counter *counter, uint64_t hash)
{
	uint8_t *stored = &counter->ranks[hash >> (64 - DISTINCT_INDEX_BITS)];
	int rank = __builtin_clzll(hash << DISTINCT_INDEX_BITS | 1 << DISTINCT_INDEX_BITS) + 1;
	double growth;

	if (__builtin_expect(rank <= *stored, 1))
		return 0;
	growth = 1 / (1 - counter->saturation);
	counter->count += growth;
	counter->saturation +=
		(1.0 / (double)(UINT64_C(1) << *stored) - 1.0 / (double)(UINT64_C(1) << rank)) /
		DISTINCT_REGISTERS;
	*stored = rank;
	return growth;
}
