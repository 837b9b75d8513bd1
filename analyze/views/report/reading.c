#include "analyze/views/report/reading.h"

const char *report_device_title(const json_t *device)
{
	return json_string_at(device, "name") ?: json_string_at(device, "device") ?: "?";
}

bool report_device_saw(const json_t *device, const char *letter)
{
	if (letter[0] == 'C')
		return json_is_true(json_at(device, "completions_recorded"));
	/* Under multipath a path has bios with no Q. */
	return json_integer_at(json_at(device, "events"), letter) > 0 ||
	       (letter[0] == 'Q' && json_integer_at(device, "bios.queued") > 0);
}

const json_t *report_device_latency(const json_t *device)
{
	const json_t *total = json_at(device, "latency_ns.total");

	return json_integer_at(total, "count") > 0 ? total : json_at(device, "latency_ns.service");
}

bool report_operation_occurred(const json_t *operation)
{
	return json_integer_at(operation, "seen") > 0;
}

struct device_order report_device_order(const json_t *report)
{
	struct device_order order = { json_at(report, "devices") };
	const json_t *device;
	size_t i;

	json_array_foreach(order.devices, i, device)
		if (json_equal(json_at(device, "device"), json_at(report, "verdict.device")))
			order.first = i;
	return order;
}

const json_t *device_order_at(const struct device_order *order, size_t place)
{
	if (place > order->first)
		return json_array_get(order->devices, place);
	return json_array_get(order->devices, place ? place - 1 : order->first);
}
