#include "analyze/views/findings/evidence/layers.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/context/fields.h"
#include "formats/context/meta.h"

#define MAX_STEPS 256 /* a damaged trace can link devices in a circle */

int layers_link(struct layers *layers, uint32_t upper, uint32_t lower)
{
	struct members *members = map_get_or_add(&layers->members, upper, sizeof(*members));

	if (!members)
		return -ENOMEM;
	for (size_t i = 0; i < members->count; i++)
		if (members->numbers[i] == lower)
			return 0;
	if (members->count < MAX_MEMBERS && lower != upper)
		members->numbers[members->count++] = lower;
	return 0;
}

static int link_to_disk(struct layers *layers, const struct meta *meta, uint32_t upper,
			uint32_t lower)
{
	uint64_t sector = 0;

	meta_place_on_disk(meta, &lower, &sector);
	return lower ? layers_link(layers, upper, lower) : 0;
}

int layers_read_meta(struct layers *layers, const struct meta *meta)
{
	const json_t *device, *lower;
	size_t i, j;

	json_array_foreach(json_object_get(meta_document(meta), "devices"), i, device) {
		uint32_t number = field_device(device, "device");

		if (link_to_disk(layers, meta, number, field_device(device, "partition_of")))
			return -ENOMEM;
		json_array_foreach(json_object_get(device, "beneath"), j, lower)
			if (link_to_disk(layers, meta, number, value_device(lower)))
				return -ENOMEM;
	}
	return 0;
}

void layers_free(struct layers *layers)
{
	map_free(&layers->members, free);
}

static bool reaches(const struct layers *layers, uint32_t upper, uint32_t lower, int *steps)
{
	const struct members *members = layers_members(layers, upper);

	for (size_t i = 0; members && i < members->count && ++*steps < MAX_STEPS; i++)
		if (members->numbers[i] == lower ||
		    reaches(layers, members->numbers[i], lower, steps))
			return true;
	return false;
}

bool layers_is_above(const struct layers *layers, uint32_t upper, uint32_t lower)
{
	int steps = 0;

	return upper != lower && reaches(layers, upper, lower, &steps);
}

bool layers_are_related(const struct layers *layers, uint32_t one, uint32_t other)
{
	if (one == other || layers_is_above(layers, one, other) ||
	    layers_is_above(layers, other, one))
		return true;
	for (size_t i = 0; i < layers->members.capacity; i++) {
		const struct map_slot *slot = &layers->members.slots[i];

		if (slot->value && layers_is_above(layers, slot->key, one) &&
		    layers_is_above(layers, slot->key, other))
			return true;
	}
	return false;
}
