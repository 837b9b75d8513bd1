/* Where a device's time went: the four times, the stages and the histogram. */
#include <stdio.h>
#include <string.h>

#include "render/report/parts.h"

#define MAX_BAR 50

static const int summary_widths[] = { -20, 13, 8, 8, 8, 8, 8, 8, 8, 0 };

void render_summary_header(struct output *output)
{
	prose_header(output, summary_widths,
		     CELLS("", "count", "min", "mean", "p50", "p90", "p99", "p99.9", "max"));
}

void render_summary(struct output *output, const char *label, const char *unit,
		    const json_t *summary)
{
	if (json_integer_at(summary, "count") > 0)
		prose_row(output, summary_widths,
			  CELLS(label, FIGURE("count", summary, "count"),
				FIGURE(unit, summary, "min"), FIGURE(unit, summary, "mean"),
				FIGURE(unit, summary, "p50"), FIGURE(unit, summary, "p90"),
				FIGURE(unit, summary, "p99"), FIGURE(unit, summary, "p999"),
				FIGURE(unit, summary, "max")));
}

static bool has_samples(const json_t *spans, const char *span)
{
	return json_integer_at(json_at(spans, span), "count") > 0;
}

static bool has_times(const json_t *owner)
{
	const json_t *spans = json_at(owner, "latency_ns");

	return has_samples(spans, "total") || has_samples(spans, "service");
}

/* Operations made of bios are in the device's overall figures; flushes and passthrough are not. */
static bool is_in_overall(const json_t *operation)
{
	return json_at(operation, "bio_bytes");
}

static size_t count_timed_kinds(const json_t *device)
{
	json_t *operation;
	size_t count = 0;
	const char *op;

	json_object_foreach(json_at(device, "operations"), op, operation)
		count += is_in_overall(operation) && has_times(operation);
	return count;
}

static void render_times(struct output *output, const char *name, const json_t *owner)
{
	static const char *const spans[] = { "total", "queue", "service", "flush" };
	const json_t *summaries = json_at(owner, "latency_ns");

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		char label[64];

		if (!has_samples(summaries, spans[i]))
			continue;
		snprintf(label, sizeof(label), "%-11s %s", name, spans[i]);
		render_summary(output, label, "ns", json_at(summaries, spans[i]));
		name = "";
	}
}

void render_latency(struct output *output, const json_t *device)
{
	json_t *operation;
	bool started = false;
	const char *op;

	json_object_foreach(json_at(device, "operations"), op, operation) {
		if (!has_times(operation))
			continue;
		if (!started) {
			prose_heading(output, "Latency");
			render_summary_header(output);
			if (count_timed_kinds(device) > 1)
				render_times(output, "all", device);
		}
		started = true;
		render_times(output, op, operation);
	}
}

static const struct {
	const char *key, *label;
} stages[] = {
	{ "q2g", "q2g  get a request" }, { "g2i", "g2i  to the queue" },
	{ "i2d", "i2d  in the queue" },  { "g2d", "g2d  direct issue" },
	{ "q2m", "q2m  to a merge" },    { "m2d", "m2d  merge to issue" },
	{ "d2c", "d2c  in the device" }, { "q2c", "q2c  the whole bio" },
};

static void render_stage_means(struct output *output, const json_t *device)
{
	static const int widths[] = { -20, 13, 8, 8, 8, 8, 8, 8, 8, 0 };
	struct label means[ARRAY_SIZE(stages)];
	const char *cells[ARRAY_SIZE(stages) + 1] = { "mean by operation" };
	json_t *operation;
	const char *op;

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		cells[i + 1] = stages[i].key;
	prose_header(output, widths, cells);
	json_object_foreach(json_at(device, "operations"), op, operation) {
		const json_t *spans = json_at(operation, "latency_ns");

		if (!is_in_overall(operation) || !has_times(operation))
			continue;
		cells[0] = op;
		for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
			means[i] = format_figure(
				"ns", json_number_at(json_at(spans, stages[i].key), "mean"));
			cells[i + 1] = means[i].text;
		}
		prose_row(output, widths, cells);
	}
}

void render_stages(struct output *output, const json_t *device)
{
	const json_t *spans = json_at(device, "latency_ns");

	/* Without these, the stages would only repeat the total or the service time. */
	if (!has_samples(spans, "q2g") && !has_samples(spans, "i2d") && !has_samples(spans, "g2d"))
		return;
	prose_heading(output, "Stages");
	render_summary_header(output);
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		render_summary(output, stages[i].label, "ns", json_at(spans, stages[i].key));
	if (count_timed_kinds(device) > 1)
		render_stage_means(output, device);
}

static int64_t count_at(const json_t *rows, size_t at)
{
	return json_integer_at(json_array_get(rows, at), "count");
}

static void render_bucket(struct output *output, const json_t *row, double tallest, double all)
{
	static const int widths[] = { 8, -2, 8, 13, 6, -MAX_BAR, 0 };
	int64_t count = json_integer_at(row, "count");

	prose_row(output, widths,
		  CELLS(FIGURE("ns", row, "from"), "to", FIGURE("ns", row, "to"),
			format_count(count).text, format_figure("share", count / all).text,
			prose_bar(count / tallest, MAX_BAR).text));
}

void render_histogram(struct output *output, const json_t *device)
{
	const char *span =
		has_samples(json_at(device, "latency_ns"), "total") ? "total" : "service";
	const json_t *rows = json_at(json_at(device, "histograms_ns"), span);
	int64_t tallest = 0, all = json_integer_at(report_device_latency(device), "count");

	if (!json_array_size(rows))
		return;
	for (size_t i = 0; i < json_array_size(rows); i++)
		tallest = MAX(tallest, count_at(rows, i));
	prose_heading(output, "Histogram of %s time", span);
	/* The first and the last row are never empty. */
	for (size_t i = 0; i < json_array_size(rows); i++) {
		if (count_at(rows, i) || (count_at(rows, i - 1) && count_at(rows, i + 1)))
			render_bucket(output, json_array_get(rows, i), tallest, all);
		else if (count_at(rows, i - 1))
			prose_note(output, "%11s", "..");
	}
}
