#include "render/caption.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analyze/stats/figures.h"
#include "analyze/views/report/reading.h"

/* Leaves out what does not fit, rather than cut a character in two. */
static void PRINTF_LIKE(2, 3) append(struct caption *caption, const char *format, ...)
{
	size_t length = strlen(caption->text), room = sizeof(caption->text) - length;
	va_list arguments;

	va_start(arguments, format);
	if ((size_t)vsnprintf(caption->text + length, room, format, arguments) >= room)
		caption->text[length] = '\0';
	va_end(arguments);
}

struct caption caption_extent(const json_t *report)
{
	int64_t events = json_integer_at(report, "trace.events");
	struct caption caption = { "" };

	if (events == 0 || events == 1)
		append(&caption, "%s", events ? "1 event" : "no events");
	else
		append(&caption, "%s events in %s", FIGURE("count", report, "trace.events"),
		       FIGURE("ns", report, "trace.duration_ns"));
	return caption;
}

static void append_values(struct caption *caption, const char *label, const json_t *values)
{
	const json_t *value;
	size_t i;

	json_array_foreach(values, i, value) {
		append(caption, "%s%s ", !i && caption->text[0] ? ", " : "", i ? " or" : label);
		if (json_is_string(value))
			append(caption, "%s", json_string_value(value));
		else
			append(caption, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	}
}

struct caption caption_filter(const json_t *report)
{
	int64_t start_ns = json_integer_at(report, "trace.start_ns");
	int64_t end_ns = json_integer_at(report, "trace.end_ns");
	struct caption caption = { "" };

	append_values(&caption, "device", json_at(report, "trace.filter.devices"));
	append_values(&caption, "process", json_at(report, "trace.filter.processes"));
	append_values(&caption, "pid", json_at(report, "trace.filter.pids"));
	append_values(&caption, "operation", json_at(report, "trace.filter.ops"));
	if (!caption.text[0] || start_ns > 0 ||
	    end_ns < json_integer_at(report, "trace.duration_ns"))
		append(&caption, "%sfrom %s to %s", caption.text[0] ? ", " : "",
		       format_moment(report, start_ns).text, format_moment(report, end_ns).text);
	return caption;
}

const char *caption_no_findings(const json_t *report)
{
	const json_t *device;
	size_t i;

	json_array_foreach(json_at(report, "devices"), i, device)
		if (json_integer_at(report_device_latency(device), "count") > 0)
			return "None: no stall, spike, error or lasting slowness shows in this "
			       "trace.";
	return "None, but without timed requests no stall or slowness could show.";
}

const char *caption_stack(const json_t *report)
{
	const json_t *device;
	size_t i;

	json_array_foreach(json_at(report, "devices"), i, device)
		if (json_at(device, "added_ns") && json_integer_at(device, "splits") > 0)
			return "A layer adds its time to whole bios, but mean time is over their "
			       "pieces.";
	return NULL;
}
