/* Where a device's time went: the four times, the stages and the histograms. */
#include <math.h>
#include <stdio.h>

#include "render/html/histogram.h"
#include "render/html/parts.h"

/* A narrower part of a bar has no room for its figure, or its name. */
#define MIN_SHARE_WITH_FIGURE 0.35
#define MIN_SHARE_WITH_NAME 0.18

static const struct {
	const char *key; /* also the class of its colour */
	const char *title;
} spans[] = {
	{ "total", "Total time" },
	{ "queue", "Queue time" },
	{ "service", "Service time" },
	{ "flush", "Flush time" },
};

static const struct {
	const char *key, *meaning, *colour;
} stages[] = {
	{ "q2g", "submitted, until it had a request", "queue" },
	{ "g2i", "until it entered the queue", "queue" },
	{ "i2d", "in the queue, until issued", "queue" },
	{ "g2d", "issued without entering the queue", "queue" },
	{ "q2m", "submitted, until it merged", "queue" },
	{ "m2d", "merged, until issued", "queue" },
	{ "d2c", "in the device", "service" },
	{ "q2c", "the whole life of a bio", "total" },
};

static const struct html_column summary_columns[] = { SUMMARY_COLUMNS("ns"), { 0 } };

void html_time_bar(struct output *output, double queue, double service, double flush)
{
	const double parts[] = { fmax(queue, 0), fmax(service, 0), fmax(flush, 0) };
	double all = parts[0] + parts[1] + parts[2];

	if (!(all > 0) || isnan(queue)) {
		markup(output, "-");
		return;
	}
	markup(output, "<span class=\"bar split\">");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const char *name = spans[i + 1].key;
		struct label share = format_figure("share", parts[i] / all);

		if (parts[i] <= 0)
			continue;
		markup(output, "<i class=\"%s\" style=\"width:%.1f%%\" title=\"%s %s\">", name,
		       100 * parts[i] / all, name, share.text);
		markup(output, "%s %s</i>", parts[i] / all >= MIN_SHARE_WITH_NAME ? name : "",
		       parts[i] / all >= MIN_SHARE_WITH_FIGURE ? share.text : "");
	}
	markup(output, "</span>");
}

static void draw_operations(struct output *output, const json_t *report, const json_t *device)
{
	struct html_table table = { output, report, summary_columns, "Time" };
	json_t *operation;
	const char *op;

	json_object_foreach(json_at(device, "operations"), op, operation) {
		for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
			char label[48];

			snprintf(label, sizeof(label), "%s: %s", op, spans[i].key);
			html_summary_row(&table, label,
					 json_at(json_at(operation, "latency_ns"), spans[i].key));
		}
	}
	html_table_end(&table);
}

static void draw_stage_bars(struct output *output, const json_t *summaries)
{
	double longest = 1;

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		longest = fmax(longest, json_number_at(json_at(summaries, stages[i].key), "mean"));
	markup(output, "<div class=\"stages\">");
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		const json_t *summary = json_at(summaries, stages[i].key);

		if (json_integer_at(summary, "count") > 0)
			markup(output,
			       "<span><b>%s</b> %s</span><span class=\"bar\">"
			       "<i class=\"%s\" style=\"width:%.1f%%\"></i></span><span>%s, the "
			       "mean of %s</span>\n",
			       stages[i].key, stages[i].meaning, stages[i].colour,
			       100 * json_number_at(summary, "mean") / longest,
			       FIGURE("ns", summary, "mean"), FIGURE("count", summary, "count"));
	}
	markup(output, "</div>\n");
}

void html_times(struct output *output, const json_t *report, const json_t *device)
{
	struct html_table table = { output, report, summary_columns, "Stage" };
	const json_t *summaries = json_at(device, "latency_ns");

	/* With no request and no issue, the stages would only repeat one of the four times. */
	if (report_device_saw(device, "G") && report_device_saw(device, "D")) {
		draw_stage_bars(output, summaries);
		for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
			html_summary_row(&table, stages[i].key, json_at(summaries, stages[i].key));
		html_table_end(&table);
	}
	draw_operations(output, report, device);
	if (json_at(device, "limits"))
		markup(output, "<p class=\"note\">%s</p>\n", json_string_at(device, "limits"));
}

static void cover_spans(struct octave_range *range, const json_t *histograms)
{
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
		octave_range_cover(range, json_at(histograms, spans[i].key));
}

void html_histograms(struct output *output, const json_t *report, const json_t *device)
{
	const json_t *histograms = json_at(device, "histograms_ns");
	struct octave_range range = { 0 };

	(void)report;
	cover_spans(&range, histograms);
	markup(output, "<div class=\"gallery\">");
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		struct histogram_bars bars = { json_at(histograms, spans[i].key), spans[i].key };

		html_histogram(output, spans[i].title, "ns", range, &bars, 1);
	}
	html_pattern_histograms(output, device);
	markup(output, "</div>\n");
}

void html_compare_times(struct output *output, const json_t *before, const json_t *after)
{
	struct octave_range range = { 0 };

	before = json_at(before, "histograms_ns");
	after = json_at(after, "histograms_ns");
	cover_spans(&range, before);
	cover_spans(&range, after);
	markup(output, "<div class=\"gallery\">");
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		const struct histogram_bars bars[] = {
			{ json_at(before, spans[i].key), "before", "before" },
			{ json_at(after, spans[i].key), "after", "after" },
		};

		html_histogram(output, spans[i].title, "ns", range, bars, ARRAY_SIZE(bars));
	}
	markup(output, "</div>\n");
}
