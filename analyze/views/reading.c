#include "analyze/views/reading.h"

#include <time.h>

#define SECONDS_IN_DAY 86400

const char *report_device_title(const json_t *device)
{
	return tree_find_string(device, "name") ?: tree_find_string(device, "device") ?: "?";
}

void markup_device(struct document *doc, const json_t *object)
{
	const char *name = tree_find_string(object, "device_name");

	if (!name)
		name = tree_find_string(object, "name");
	if (name)
		markup(doc, "%s (%s)", name, tree_find_string(object, "device"));
	else
		markup(doc, "%s", tree_find_string(object, "device"));
}

bool report_device_saw(const json_t *device, const char *letter)
{
	if (letter[0] == 'C')
		return tree_is_true(device, "completions_recorded");
	/* Under multipath a path has bios with no Q. */
	return tree_integer(tree_at(device, "events"), letter) > 0 ||
	       (letter[0] == 'Q' && tree_integer(device, "bios.queued") > 0);
}

const json_t *report_device_latency(const json_t *device)
{
	const json_t *total = tree_at(device, "latency_ns.total");

	return tree_integer(total, "count") > 0 ? total : tree_at(device, "latency_ns.service");
}

bool report_operation_occurred(const json_t *operation)
{
	return tree_integer(operation, "seen") > 0;
}

struct device_order report_device_order(const json_t *report)
{
	struct device_order order = { tree_at(report, "devices") };
	const json_t *device;
	size_t i;

	json_array_foreach(order.devices, i, device)
		if (json_equal(tree_at(device, "device"), tree_at(report, "verdict.device")))
			order.first = i;
	return order;
}

const json_t *device_order_at(const struct device_order *order, size_t place)
{
	if (place > order->first)
		return json_array_get(order->devices, place);
	return json_array_get(order->devices, place ? place - 1 : order->first);
}

/* The time is in the captured machine's zone if that is known, or else in ours. */
static bool find_wall_time(const json_t *root, int64_t time_ns, struct tm *when, int *ms)
{
	int64_t wall_ns = tree_find_integer(root, "trace.wall_zero_ns");
	double offset_s = tree_find_number(root, "trace.utc_offset_s");
	time_t seconds;

	if (wall_ns < 0 || __builtin_add_overflow(wall_ns, time_ns, &wall_ns))
		return false;
	seconds = wall_ns / NS_PER_S;
	*ms = wall_ns % NS_PER_S / NS_PER_MS;
	if (!(fabs(offset_s) <= SECONDS_IN_DAY))
		return localtime_r(&seconds, when);
	seconds += (time_t)offset_s;
	if (!gmtime_r(&seconds, when))
		return false;
	when->tm_gmtoff = (long)offset_s;
	return true;
}

struct label format_moment(const json_t *root, int64_t time_ns)
{
	struct tm when;
	int ms;

	if (time_ns < 0)
		return format_label("-");
	if (!find_wall_time(root, time_ns, &when, &ms))
		return format_label("%.3f s", (double)time_ns / NS_PER_S);
	return format_label("%02d:%02d:%02d.%03d", when.tm_hour, when.tm_min, when.tm_sec, ms);
}

struct label format_date(const json_t *root, int64_t time_ns)
{
	struct label label = { "" };
	struct tm when;
	int ms;

	if (time_ns >= 0 && find_wall_time(root, time_ns, &when, &ms))
		strftime(label.text, sizeof(label.text), "%F %T %z", &when);
	return label;
}
