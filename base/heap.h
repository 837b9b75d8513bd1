/* A binary min-heap, inline because merging uses it for every event. A zeroed heap is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_entry {
	uint64_t key;
	uint64_t rank; /* Among equal keys the lowest rank comes first. */
	void *item;
};

/* The user allocates and frees `entries`, as with array_reserve(). The smallest is entries[0]. */
struct heap {
	struct heap_entry *entries;
	size_t count, capacity;
};

static inline bool heap_entry_before(const struct heap_entry *a, const struct heap_entry *b)
{
	return a->key != b->key ? a->key < b->key : a->rank < b->rank;
}

/* There must be room for one more entry. */
static inline void heap_push(struct heap *heap, struct heap_entry entry)
{
	size_t at = heap->count++;

	for (; at && heap_entry_before(&entry, &heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
		heap->entries[at] = heap->entries[(at - 1) / 2];
	heap->entries[at] = entry;
}

/* Has the effect of a pop and a push, for half the work. */
static inline void heap_replace_first(struct heap *heap, struct heap_entry entry)
{
	struct heap_entry *entries = heap->entries;
	size_t at = 0, count = heap->count;

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		if (child + 1 < count)
			child += heap_entry_before(&entries[child + 1], &entries[child]);
		if (!heap_entry_before(&entries[child], &entry))
			break;
		entries[at] = entries[child];
	}
	entries[at] = entry;
}

/* Removes the first entry. The heap must not be empty. */
static inline void heap_pop(struct heap *heap)
{
	heap->count--;
	heap_replace_first(heap, heap->entries[heap->count]);
}

/*
 * Returns the second smallest key, or UINT64_MAX if there is none. A merge can take from its first
 * input up to this key without touching the heap.
 */
static inline uint64_t heap_second_key(const struct heap *heap)
{
	const struct heap_entry *entries = heap->entries;

	if (heap->count < 3)
		return heap->count == 2 ? entries[1].key : UINT64_MAX;
	return entries[1].key < entries[2].key ? entries[1].key : entries[2].key;
}
