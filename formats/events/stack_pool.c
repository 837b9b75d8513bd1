#include <stdlib.h>

#include "formats/events/codec.h"

const struct stack *stack_pool_add(struct stack_pool *pool, const char *const *frames, size_t depth)
{
	size_t bytes = depth * sizeof(*frames);
	uint64_t key = depth;
	struct stack *stack;

	for (size_t i = 0; i < depth; i++)
		key = hash_frame(key, (uintptr_t)frames[i]);
	for (; (stack = map_get(&pool->stacks, key)); key++)
		if (stack->depth == depth && !memcmp(stack->frames, frames, bytes))
			return stack;
	stack = malloc(sizeof(*stack) + bytes);
	if (!stack)
		return NULL;
	*stack = (struct stack){ pool->stacks.count, depth };
	memcpy(stack->frames, frames, bytes);
	if (!map_put(&pool->stacks, key, stack))
		return stack;
	free(stack);
	return NULL;
}

void stack_pool_free(struct stack_pool *pool)
{
	map_free(&pool->stacks, free);
	string_pool_free(&pool->names);
}
