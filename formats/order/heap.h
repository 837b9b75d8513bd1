/* A binary heap of things that are due at some time. Of equal times the lowest rank comes first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct due {
	uint64_t time_ns;
	uint64_t rank;
	void *item;
};

struct heap {
	struct due *slots;
	size_t count, capacity;
};

static inline bool due_before(const struct due *a, const struct due *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->rank < b->rank;
}

/* The caller has made room. */
static inline void heap_push(struct heap *heap, struct due due)
{
	size_t at = heap->count++;

	for (; at && due_before(&due, &heap->slots[(at - 1) / 2]); at = (at - 1) / 2)
		heap->slots[at] = heap->slots[(at - 1) / 2];
	heap->slots[at] = due;
}

static inline void heap_replace_first(struct heap *heap, struct due due)
{
	struct due *slots = heap->slots;
	size_t at = 0, count = heap->count;

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		if (child + 1 < count)
			child += due_before(&slots[child + 1], &slots[child]);
		if (!due_before(&slots[child], &due))
			break;
		slots[at] = slots[child];
	}
	slots[at] = due;
}

static inline void heap_pop(struct heap *heap)
{
	heap->count--;
	heap_replace_first(heap, heap->slots[heap->count]);
}

/* When the runner-up is due: the first can go on until then without a look at the heap. */
static inline uint64_t heap_second_time(const struct heap *heap)
{
	const struct due *slots = heap->slots;

	if (heap->count < 3)
		return heap->count == 2 ? slots[1].time_ns : UINT64_MAX;
	return slots[1].time_ns < slots[2].time_ns ? slots[1].time_ns : slots[2].time_ns;
}
