/* Tells the tracker what the capture's meta file knows of a device, and its events cannot show. */
#include "analyze/trace_info.h"
#include "formats/context/fields.h"
#include "formats/context/meta.h"

#define LOOP_MAJOR 7

static bool is_traced(const struct meta *meta, uint32_t number)
{
	const json_t *device = meta_device(meta, number);

	return field_is_true(device, "traced") ||
	       field_is_true(meta_device(meta, field_device(device, "partition_of")), "traced");
}

void device_add_facts(struct device *device, const struct meta *meta)
{
	const json_t *own = meta_device(meta, device->number), *upper, *lower;
	size_t i, j;

	device->in_flight_at_end = field_unsigned(
		json_object_get(json_object_get(own, "diskstats"), "end"), "in_flight");
	json_array_foreach(json_object_get(meta_document(meta), "devices"), i, upper) {
		json_array_foreach(json_object_get(upper, "beneath"), j, lower) {
			uint32_t number = field_device(upper, "device");

			if (device_major(number) == LOOP_MAJOR)
				device->is_counted_beneath |=
					upper == own && is_traced(meta, value_device(lower));
			else if (value_device(lower) == device->number && upper != own &&
				 field_is_true(upper, "traced"))
				device->holder = number;
		}
	}
}
