#include "analyze/report/reading.h"

const char *report_device_title(const json_t *device)
{
	return json_string_at(device, "name") ?: json_string_at(device, "device") ?: "?";
}

bool report_device_saw(const json_t *device, const char *letter)
{
	return json_integer_at(json_at(device, "events"), letter) > 0;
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
