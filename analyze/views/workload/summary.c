/* Says in sentences what a device's figures mean for someone who is choosing hardware. */
#include "analyze/views/workload/internal.h"

#define WANTED_HIT_RATIO 0.9
#define MIN_USEFUL_HIT_RATIO 0.05
/* A trace is too short to size a cache if it has less than these, or grows by more at its end. */
#define MIN_WINDOW_NS (60 * NS_PER_S)
#define MIN_REQUESTS 1000
#define MAX_LATE_GROWTH 0.1

#define PERCENT(share) (format_figure(TYPE_SHARE, share).text)

static double hit_ratio(const json_t *point)
{
	return 1 - tree_number(point, "miss_ratio");
}

/* The curve's last point must reach `ratio`. */
static const json_t *smallest_cache(const json_t *curve, double ratio)
{
	size_t i = 0;

	while (i + 1 < json_array_size(curve) && hit_ratio(json_array_get(curve, i)) < ratio)
		i++;
	return json_array_get(curve, i);
}

static json_t *say_reads(const json_t *device)
{
	const json_t *curve = tree_at(device, "read_miss_ratio_curve"), *point;
	double best;

	if (!json_array_size(curve))
		return json_string("There were no reads, so a read cache would not have helped.");
	best = hit_ratio(json_array_get(curve, json_array_size(curve) - 1));
	if (best < MIN_USEFUL_HIT_RATIO)
		return json_sprintf("A read cache would hardly have helped: %s of reads were of a "
				    "block that the trace had not read before.",
				    PERCENT(1 - best));
	point = smallest_cache(curve, best >= WANTED_HIT_RATIO ? WANTED_HIT_RATIO
							       : WANTED_HIT_RATIO * best);
	return json_sprintf(
		"A cache of %s would have served %s of reads. No cache would have served "
		"more than %s, because the rest were the first read of their block.",
		FIGURE(TYPE_BYTES, point, "cache_bytes"), PERCENT(hit_ratio(point)), PERCENT(best));
}

static json_t *say_writes(const json_t *device)
{
	if (tree_number(device, "overwritten_share") < MIN_USEFUL_HIT_RATIO)
		return json_sprintf(
			"The writes put %s onto the device, and hardly overwrote any of it.",
			FIGURE(TYPE_BYTES, device, "writes.bytes"));
	return json_sprintf(
		"The writes put %s onto %s of the device, so a write-back cache of that "
		"size could have absorbed up to %s of them.",
		FIGURE(TYPE_BYTES, device, "writes.bytes"),
		FIGURE(TYPE_BYTES, device, "written_working_set_bytes"),
		FIGURE(TYPE_SHARE, device, "overwritten_share"));
}

static json_t *say_peak(const json_t *device, const json_t *second)
{
	return json_sprintf("The busiest second needed %s IOPS, against a mean of %s. The highest "
			    "throughput in a second was %s.",
			    FIGURE(TYPE_PER_SECOND, second, "peak_iops"),
			    FIGURE(TYPE_PER_SECOND, device, "iops"),
			    FIGURE(TYPE_BYTES_PER_SECOND, second, "peak_bytes_per_second"));
}

/* Returns the share of the working set that was first touched in the last quarter of the time. */
static double late_growth(const json_t *device, int64_t window_ns)
{
	const json_t *rows = tree_at(device, "working_set_over_time"), *row;
	int64_t end_ns = tree_integer(json_array_get(rows, json_array_size(rows) - 1), "end_ns");
	double earlier = 0;
	size_t i;

	json_array_foreach(rows, i, row)
		if (tree_integer(row, "end_ns") <= end_ns - window_ns / 4)
			earlier = tree_number(row, "working_set_bytes");
	return 1 - earlier / tree_number(device, "working_set_bytes");
}

json_t *workload_summarize(const json_t *device, int64_t window_ns)
{
	const json_t *second = json_array_get(tree_at(device, "burstiness"), 1);
	bool is_brief =
		window_ns < MIN_WINDOW_NS || tree_integer(device, "requests") < MIN_REQUESTS;
	double growth = late_growth(device, window_ns);
	json_t *summary = json_array();

	tree_append(&summary, say_reads(device));
	if (tree_integer(device, "writes.requests"))
		tree_append(&summary, say_writes(device));
	if (tree_at(second, "peak_iops"))
		tree_append(&summary, say_peak(device, second));
	if (is_brief)
		tree_append(
			&summary,
			json_sprintf("The trace is too short to size a cache: it has %s requests "
				     "in %s. Record a whole cycle of the workload, such as a day.",
				     FIGURE(TYPE_COUNT, device, "requests"),
				     format_duration(window_ns).text));
	else if (growth > MAX_LATE_GROWTH)
		tree_append(
			&summary,
			json_sprintf("The trace is too short to tell how large the working set "
				     "gets: %s of it was first touched in the last quarter of the "
				     "time. A longer trace may need a larger cache, and hit more.",
				     PERCENT(growth)));
	if (tree_is_true(device, "is_coarse"))
		tree_append(
			&summary,
			json_string(
				"Many large devices shared the memory for samples, so the "
				"ratios may be off by more than 0.02. Use --device for this one."));
	return json_pack("{sb so}", "too_short", is_brief || growth > MAX_LATE_GROWTH, "summary",
			 summary);
}
