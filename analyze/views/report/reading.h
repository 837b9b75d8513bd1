/* Questions that later sections, renderers and `diff` ask of a device's object in the report. */
#pragma once

#include <stdbool.h>

#include "analyze/stats/json.h"

/* "sda", or "8,0" where the name is unknown. Also serves the rows of "stack". */
const char *report_device_title(const json_t *device);
/* Whether the trace has any event of that letter for the device. */
bool report_device_saw(const json_t *device, const char *letter);
/* The summary to judge it by: total time or, where there is none, service time. */
const json_t *report_device_latency(const json_t *device);
/* Of an object in a device's "operations": whether there was any, completed or not. */
bool report_operation_occurred(const json_t *operation);

/* The devices as they are shown: the one that the verdict is about, then the rest by number. */
struct device_order {
	const json_t *devices;
	size_t first;
};

struct device_order report_device_order(const json_t *report);
/* NULL past the last. */
const json_t *device_order_at(const struct device_order *order, size_t place);
