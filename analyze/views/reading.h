/*
 * Questions that several views ask of a report's JSON. `diff` also passes saved reports, which may
 * have any shape, to the functions that say so.
 */
#pragma once

#include "render/document.h"

/* Returns "sda", or "8,0" if the name is unknown. The device may be a saved one. */
const char *report_device_title(const json_t *device);
/* Writes "sda (8,0)" in HTML, from any object that names a device, saved or not. */
void markup_device(struct document *doc, const json_t *object);
/* Tells whether the trace has any event of that letter for the device. */
bool report_device_saw(const json_t *device, const char *letter);
/* Returns the summary of total time or, if there is none, of service time. */
const json_t *report_device_latency(const json_t *device);
/* Tells whether an object in a device's "operations" had any request, completed or not. */
bool report_operation_occurred(const json_t *operation);

/* The device that the verdict is about is shown first, and the rest follow by number. */
struct device_order {
	const json_t *devices;
	size_t first;
};

struct device_order report_device_order(const json_t *report);
/* Returns NULL past the last device. */
const json_t *device_order_at(const struct device_order *order, size_t place);

/* These two read the clock from the "trace" object of any document, saved or not. */

/* Returns "03:00:15.123" if the wall clock is known, or else "1.234 s". */
struct label format_moment(const json_t *root, int64_t time_ns);
/* Returns "2026-12-25 03:00:15 +0100", or nothing if the wall clock is unknown. */
struct label format_date(const json_t *root, int64_t time_ns);
