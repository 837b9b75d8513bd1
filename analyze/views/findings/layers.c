#include "analyze/views/findings/layers.h"

#define DEEPEST_STACK 16

static void mark(const struct layers *layers, const struct device *lower, bool *above, int height)
{
	for (size_t i = 0; i < layers->links.capacity && height < DEEPEST_STACK; i++) {
		const struct map_slot *slot = &layers->links.slots[i];
		const struct device *upper = slot->value;

		if (!upper || (uint32_t)slot->key != lower->index || above[upper->index])
			continue;
		above[upper->index] = true;
		mark(layers, upper, above, height + 1);
	}
}

void layers_mark_above(const struct layers *layers, const struct device *lower, bool *above)
{
	mark(layers, lower, above, 0);
}

bool layers_lie_beneath(const struct layers *layers, const struct device *upper)
{
	for (size_t i = 0; i < layers->links.capacity; i++)
		if (layers->links.slots[i].value == upper)
			return true;
	return false;
}
