#include "analyze/views/workload/lru.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "base/util.h"

#define MIN_SLOTS 64
/* Multiples of the golden ratio spread evenly, so a run of blocks is sampled almost exactly. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
/* A stack is given up once it has taken more accesses than these two allow. */
#define FREE_ACCESSES (1 << 20)
#define MAX_ACCESSES_A_REQUEST 6

const int64_t overwrite_ages_ns[] = { NS_PER_S, 30 * NS_PER_S, 300 * NS_PER_S, 3600 * NS_PER_S };

/* Each time that the stacks together pass one of these sizes, they get less depth. */
static const size_t shortage_bytes[] = { 22 << 20, 27 << 20, 30 << 20 };

static size_t slot_bytes(uint32_t slot_count)
{
	return slot_count * (sizeof(struct lru_entry) + 2 * sizeof(uint16_t));
}

/* Sampled blocks agree in their multiples of the golden ratio, so this uses another factor. */
static inline uint16_t *index_find(const struct lru_stack *stack, uint64_t block)
{
	uint32_t mask = 2 * stack->slot_count - 1;
	uint32_t at = (block * UINT64_C(0xd6e8feb86659fd93) >> 48) & mask;

	while (stack->index[at] && stack->slots[stack->index[at] - 1].block != block)
		at = (at + 1) & mask;
	return &stack->index[at];
}

static inline void push(struct lru_stack *stack, uint16_t *place, struct lru_entry entry)
{
	uint32_t slot = stack->used_slots++;

	stack->slots[slot] = entry;
	stack->held[slot / 64] |= UINT64_C(1) << slot % 64;
	stack->held_in_word[slot / 64]++;
	stack->held_in_group[slot / 1024]++;
	stack->blocks++;
	*place = slot + 1;
}

/* Empties the slot, and returns how many other blocks have been used since it was filled. */
static inline uint32_t pull(struct lru_stack *stack, uint32_t slot)
{
	uint32_t word = slot / 64, distance;

	stack->slots[slot].accesses = 0;
	stack->held[word] &= ~(UINT64_C(1) << slot % 64);
	stack->held_in_word[word]--;
	stack->held_in_group[slot / 1024]--;
	stack->blocks--;
	distance = __builtin_popcountll(stack->held[word] >> slot % 64);
	while (++word % 16)
		distance += stack->held_in_word[word];
	for (uint32_t group = word / 16; group * 1024 < stack->used_slots; group++)
		distance += stack->held_in_group[group];
	return distance;
}

/* Closes the gaps and drops the oldest blocks, until at least half of the slots are free. */
static int compact(struct lru_stack *stack, struct lru_budget *budget)
{
	uint32_t kept = MIN(stack->blocks, (uint32_t)MAX_LRU_DEPTH >> 2 * budget->shortage);
	uint32_t dropped = stack->blocks - kept, old_count = stack->used_slots, count = MIN_SLOTS;
	struct lru_entry *old = stack->slots, *slots;

	while (count < 2 * kept)
		count *= 2;
	slots = count == old_count ? old : malloc(slot_bytes(count));
	if (!slots)
		return -ENOMEM;
	budget->bytes += slot_bytes(count) - slot_bytes(old_count);
	if (budget->shortage < ARRAY_SIZE(shortage_bytes) &&
	    budget->bytes > shortage_bytes[budget->shortage])
		budget->shortage++;
	if (dropped)
		stack->depth = kept;
	stack->slots = slots;
	stack->index = memset(slots + count, 0, 2 * count * sizeof(*stack->index));
	stack->slot_count = count;
	stack->used_slots = stack->blocks = 0;
	memset(stack->held, 0, sizeof(stack->held));
	memset(stack->held_in_word, 0, sizeof(stack->held_in_word));
	memset(stack->held_in_group, 0, sizeof(stack->held_in_group));
	for (uint32_t i = 0; i < old_count; i++) {
		if (old[i].accesses && dropped)
			dropped--;
		else if (old[i].accesses)
			push(stack, index_find(stack, old[i].block), old[i]);
	}
	if (slots != old)
		free(old);
	return 0;
}

static int access_block(struct lru_stack *stack, struct lru_budget *budget, uint64_t block,
			uint32_t written_ms)
{
	struct lru_entry entry = { block };
	uint16_t *place;

	if (unlikely(stack->used_slots == stack->slot_count) && compact(stack, budget))
		return -ENOMEM;
	place = index_find(stack, block);
	if (*place) {
		entry = stack->slots[*place - 1];
		stack->reuses[lru_bucket_of(pull(stack, *place - 1))]++;
	}
	if (written_ms) {
		int64_t age_ns = (int32_t)(written_ms - entry.written_ms) * NS_PER_MS;

		for (int i = 0; i < OVERWRITE_AGES; i++)
			stack->fresh_writes[i] +=
				!entry.written_ms || age_ns > overwrite_ages_ns[i];
		entry.written_ms = written_ms;
	}
	entry.accesses += entry.accesses < UINT32_MAX;
	stack->accesses++;
	push(stack, place, entry);
	return 0;
}

static void stack_free(struct lru_stack **stack)
{
	if (*stack)
		free((*stack)->slots);
	free(*stack);
	*stack = NULL;
}

/* Large requests would make the dense stacks slow, and sparse ones sample such runs well. */
static void drop_costly_stacks(struct lru_cache *cache, struct lru_budget *budget)
{
	uint64_t allowed = FREE_ACCESSES + MAX_ACCESSES_A_REQUEST * cache->requests;

	while (cache->first_stack + 1 < LRU_STACKS &&
	       cache->accesses >> 2 * cache->first_stack > allowed) {
		struct lru_stack **stack = &cache->stacks[cache->first_stack++];

		budget->bytes -= *stack ? sizeof(**stack) + slot_bytes((*stack)->slot_count) : 0;
		stack_free(stack);
	}
}

int lru_access(struct lru_cache *cache, struct lru_budget *budget, uint64_t first_block,
	       uint64_t blocks, int64_t written_ns)
{
	uint32_t written_ms = written_ns < 0 ? 0 : written_ns / NS_PER_MS + 1;
	/* Without the offset, block 0 would be in every sample, and it is often a hot one. */
	uint64_t hash = (first_block + 1) * GOLDEN_RATIO, limit;

	cache->requests++;
	cache->accesses += blocks;
	drop_costly_stacks(cache, budget);
	limit = UINT64_MAX >> 2 * cache->first_stack;
	for (uint64_t i = 0; i < blocks; i++, hash += GOLDEN_RATIO) {
		if (hash > limit)
			continue;
		for (unsigned n = cache->first_stack; n < LRU_STACKS && hash <= UINT64_MAX >> 2 * n;
		     n++) {
			struct lru_stack **stack = &cache->stacks[n];

			if (unlikely(!*stack) && (*stack = calloc(1, sizeof(**stack))))
				budget->bytes += sizeof(**stack);
			if (!*stack || access_block(*stack, budget, first_block + i, written_ms))
				return -ENOMEM;
		}
	}
	return 0;
}

void lru_free(struct lru_cache *cache)
{
	for (unsigned i = 0; i < LRU_STACKS; i++)
		stack_free(&cache->stacks[i]);
}
