/* Where a device's time went: the four times, the stages and the histograms. */
#include <stdio.h>

#include "analyze/views/report/layout/layout.h"
#include "analyze/views/report/spans.h"
#include "render/chart.h"

#define MAX_BAR 50
/* A narrower part of a bar has no room for its figure, or for its name. */
#define MIN_SHARE_WITH_FIGURE 0.35
#define MIN_SHARE_WITH_NAME 0.18

#define TIME_WORDS(id, key, title) { key, title },
#define STAGE_WORDS(id, key, name, meaning, time) { key, name, meaning, SPAN_##time },

static const struct {
	const char *key, *title;
} times[] = { REPORT_TIMES(TIME_WORDS) };

static const struct stage_words {
	const char *key, *name, *meaning;
	enum latency_span time;
} stages[] = { REPORT_STAGES(STAGE_WORDS) };

struct stage_order {
	const struct stage_words *at[ARRAY_SIZE(stages)];
};

/* People read the stages in the order of a request's life, which is not the order of the JSON. */
static struct stage_order order_stages(void)
{
	static const enum latency_span life[] = { SPAN_QUEUE, SPAN_SERVICE, SPAN_FLUSH,
						  SPAN_TOTAL };
	struct stage_order order;
	size_t count = 0;

	for (size_t step = 0; step < ARRAY_SIZE(life); step++)
		for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
			if (stages[i].time == life[step])
				order.at[count++] = &stages[i];
	return order;
}

/* `owner` is a device or one of its operations. */
static const json_t *summary_of(const json_t *owner, const char *span)
{
	return tree_at(tree_at(owner, "latency_ns"), span);
}

static bool is_timed(const json_t *owner)
{
	return has_samples(summary_of(owner, "total")) || has_samples(summary_of(owner, "service"));
}

/* Flushes and passthrough commands have no bios, and are not in the device's overall figures. */
static bool adds_to_overall(const json_t *operation)
{
	return tree_find(operation, "bio_bytes") && is_timed(operation);
}

static bool has_mixed_times(const json_t *device)
{
	json_t *operation;
	size_t count = 0;
	const char *op;

	json_object_foreach(tree_at(device, "operations"), op, operation)
		count += adds_to_overall(operation);
	return count > 1;
}

/* `prefix` leads from the device to the operation, and is empty for all of them. */
static void show_time_rows(struct document *doc, const char *name, const json_t *device,
			   const char *prefix)
{
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		struct label label = format_label("%-11s %s", name, times[i].key);
		char path[64];

		snprintf(path, sizeof(path), "%slatency_ns.%s", prefix, times[i].key);
		if (!has_samples(tree_at(device, path)))
			continue;
		if (!doc->row_count)
			prose_heading(doc, "Latency");
		doc->row.op = name;
		document_row_at(doc, TEXT_OR_HTML(doc, label.text, times[i].key), device, path);
		name = TEXT_OR_HTML(doc, "", name);
	}
}

static void show_latency(struct document *doc, const json_t *device)
{
	static const struct column columns[] = { SUMMARY_COLUMNS("Time", TYPE_DURATION){ 0 } };
	json_t *operation;
	const char *op;

	markup_source(doc, "device");
	document_begin_table(doc, columns);
	if (has_mixed_times(device) && !document_is_html(doc))
		show_time_rows(doc, "all", device, "");
	json_object_foreach(tree_at(device, "operations"), op, operation)
		if (is_timed(operation) || document_is_html(doc))
			show_time_rows(doc, op, device, format_label("operations.%s.", op).text);
	document_end_table(doc);
}

static void show_stage_name(struct document *doc, const json_t *row)
{
	markup(doc, "<b>%s</b> %s", tree_string(row, "key"), tree_string(row, "meaning"));
}

static void show_stage_bar(struct document *doc, const json_t *row)
{
	markup(doc, "<span class=\"bar wide\"><i style=\"width:%.1f%%\"></i></span>",
	       100 * tree_number(row, "share_of_longest"));
}

static void markup_stages(struct document *doc, const json_t *device,
			  const struct stage_order *order)
{
	static const struct column columns[] = {
		{ .title = "Stage", .show = show_stage_name },
		{ "mean", .title = "", .show = show_stage_bar, .cell = "stage" },
		SUMMARY_FIGURES(TYPE_DURATION){ 0 },
	};
	double max_ns = 1;

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		max_ns = fmax(max_ns, tree_number(summary_of(device, stages[i].key), "mean"));
	markup_source(doc, "device");
	document_begin_table(doc, columns);
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		const struct stage_words *stage = order->at[i];
		struct label path = format_label("latency_ns.%s", stage->key);
		json_t *summary = tree_at(device, path.text), *row;

		if (!has_samples(summary))
			continue;
		row = json_pack("{ss ss sf}", "key", stage->key, "meaning", stage->meaning,
				"share_of_longest", tree_number(summary, "mean") / max_ns);
		doc->row = (struct row_marks){ path.text, .colour = times[stage->time].key };
		if (!json_object_update(row, summary))
			document_row(doc, NULL, row);
		json_decref(row);
	}
	document_end_table(doc);
}

static void show_stage_means(struct document *doc, const json_t *device,
			     const struct stage_order *order)
{
	struct column columns[ARRAY_SIZE(stages) + 2] = {
		{ NULL, "mean by operation", TYPE_TEXT, 20, .is_label = true },
	};
	struct label paths[ARRAY_SIZE(stages)];
	json_t *operation;
	const char *op;

	/* The widths are those of the summaries above. */
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		paths[i] = format_label("latency_ns.%s.mean", order->at[i]->key);
		columns[i + 1] = (struct column){ paths[i].text, order->at[i]->key, TYPE_DURATION,
						  i ? 8 : 13 };
	}
	document_begin_table(doc, columns);
	json_object_foreach(tree_at(device, "operations"), op, operation)
		if (adds_to_overall(operation))
			document_row(doc, op, operation);
	document_end_table(doc);
}

/* Without these events, the stages would only repeat the total or the service time. */
static bool has_stages(const struct document *doc, const json_t *device)
{
	if (document_is_html(doc))
		return report_device_saw(device, "G") && report_device_saw(device, "D");
	return has_samples(summary_of(device, "q2g")) || has_samples(summary_of(device, "i2d")) ||
	       has_samples(summary_of(device, "g2d"));
}

static void show_stages(struct document *doc, const json_t *device)
{
	static const struct column columns[] = { SUMMARY_COLUMNS("Stage", TYPE_DURATION){ 0 } };
	struct stage_order order = order_stages();

	if (!has_stages(doc, device))
		return;
	if (document_is_html(doc)) {
		markup_stages(doc, device, &order);
		return;
	}
	prose_heading(doc, "Stages");
	document_begin_table(doc, columns);
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		const struct stage_words *stage = order.at[i];
		struct label named = format_label("%s  %s", stage->key, stage->name);

		show_summary(doc, named.text, device,
			     format_label("latency_ns.%s", stage->key).text);
	}
	document_end_table(doc);
	if (has_mixed_times(device))
		show_stage_means(doc, device, &order);
}

void show_times(struct document *doc, const json_t *device)
{
	if (!document_is_html(doc))
		show_latency(doc, device);
	show_stages(doc, device);
	if (document_is_html(doc))
		show_latency(doc, device);
	if (tree_at(device, "limits"))
		markup(doc, "<p class=\"note\">%s</p>\n", tree_string(device, "limits"));
}

void markup_time_bar(struct document *doc, double queue, double service, double flush)
{
	const double parts[] = { fmax(queue, 0), fmax(service, 0), fmax(flush, 0) };
	double all = parts[0] + parts[1] + parts[2];

	if (!(all > 0) || isnan(queue)) {
		markup(doc, "-");
		return;
	}
	markup(doc, "<span class=\"bar split\">");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const char *name = times[SPAN_QUEUE + i].key;
		struct label share = format_figure(TYPE_SHARE, parts[i] / all);

		if (parts[i] <= 0)
			continue;
		markup(doc, "<i class=\"%s\" style=\"width:%.1f%%\" title=\"%s %s\">", name,
		       100 * parts[i] / all, name, share.text);
		markup(doc, "%s %s</i>", parts[i] / all >= MIN_SHARE_WITH_NAME ? name : "",
		       parts[i] / all >= MIN_SHARE_WITH_FIGURE ? share.text : "");
	}
	markup(doc, "</span>");
}

void markup_time_histograms(struct document *doc, const json_t *device, const json_t *after)
{
	const json_t *first = tree_find(device, "histograms_ns");
	const json_t *second = tree_find(after, "histograms_ns");
	struct octave_range range = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		octave_range_cover(&range, tree_find(first, times[i].key));
		octave_range_cover(&range, tree_find(second, times[i].key));
	}
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		const char *key = times[i].key;
		struct label path = format_label("latency_ns.%s", key);
		const struct histogram_bars bars[] = {
			{ tree_find(first, key), after ? "before" : key, after ? "before" : NULL,
			  path.text },
			{ tree_find(second, key), "after", "after" },
		};

		markup_histogram(doc, times[i].title, TYPE_DURATION, range, bars, after ? 2 : 1);
	}
}

static int64_t count_at(const json_t *rows, size_t at)
{
	return tree_integer(json_array_get(rows, at), "count");
}

static void prose_histogram(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ NULL, "", TYPE_DURATION, 8 },
		{ NULL, "", TYPE_TEXT, 2 },
		{ NULL, "", TYPE_DURATION, 8 },
		{ NULL, "", TYPE_COUNT, 13 },
		{ NULL, "", TYPE_SHARE, 6 },
		{ NULL, "", TYPE_TEXT, MAX_BAR },
		{ 0 },
	};
	const char *span = has_samples(summary_of(device, "total")) ? "total" : "service";
	const json_t *rows = tree_at(tree_at(device, "histograms_ns"), span), *row;
	double max = 0, all = tree_number(summary_of(device, span), "count");
	size_t i;

	if (!json_array_size(rows))
		return;
	json_array_foreach(rows, i, row)
		max = fmax(max, tree_number(row, "count"));
	prose_heading(doc, "Histogram of %s time", span);
	document_begin_table(doc, columns);
	/* Two or more empty rows are shortened to dots. The first and last are never empty. */
	json_array_foreach(rows, i, row) {
		double count = tree_number(row, "count");

		if (count || (count_at(rows, i - 1) && count_at(rows, i + 1)))
			prose_row(doc, CELLS(FIGURE(TYPE_DURATION, row, "from"), "to",
					     FIGURE(TYPE_DURATION, row, "to"),
					     FIGURE(TYPE_COUNT, row, "count"),
					     format_figure(TYPE_SHARE, count / all).text,
					     prose_bar(count / max, MAX_BAR).text));
		else if (count_at(rows, i - 1))
			prose_note(doc, "%11s", "..");
	}
}

void show_histograms(struct document *doc, const json_t *device)
{
	prose_histogram(doc, device);
	markup(doc, "<div class=\"gallery\">");
	markup_time_histograms(doc, device, NULL);
	markup_pattern_histograms(doc, device);
	markup(doc, "</div>\n");
}
