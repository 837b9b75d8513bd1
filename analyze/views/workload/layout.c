/* The workload as text, HTML and CSV. */
#include "analyze/views/workload/internal.h"
#include "render/chart.h"

#define MAX_BAR 40
#define MAX_GROWTH_ROWS 8
#define MAX_SIZE_TICKS 6
#define MAX_CURVES_IN_REPORT 12

static const struct {
	const char *key, *accesses, *title, *colour;
} curves[] = {
	{ "read_miss_ratio_curve", "reads", "Reads alone", "read" },
	{ "miss_ratio_curve", "all", "Reads and writes", "write" },
};

static const char *device_name(const json_t *device)
{
	return tree_string(device, "name") ?: tree_string(device, "device");
}

static void show_title(struct document *doc, const char *title)
{
	prose_heading(doc, "%s", title);
	markup(doc, "<h4>%s</h4>\n", title);
}

static void show_sentences(struct document *doc, const json_t *sentences, bool are_notes)
{
	const json_t *sentence;
	size_t i;

	json_array_foreach(sentences, i, sentence)
		document_text(doc, are_notes, "%s", json_string_value(sentence));
}

static double octave_at(const json_t *curve, size_t i)
{
	return log2(tree_number(json_array_get(curve, i), "cache_bytes"));
}

/* The curve of all I/O is the longer one, so it sets the axis. */
static void draw_curves(struct document *doc, const json_t *device)
{
	const json_t *all = tree_at(device, "miss_ratio_curve"), *point;
	const struct axis axis = { AXIS_LINEAR, TYPE_SHARE, 0, 1 };
	int low = (int)octave_at(all, 0);
	int span = MAX((int)ceil(octave_at(all, json_array_size(all) - 1)) - low, 1);
	size_t i;

	markup(doc, "<figure class=\"chart histogram\"><figcaption><b>Misses by size of cache</b>");
	for (size_t c = 0; c < ARRAY_SIZE(curves); c++)
		if (tree_size(device, curves[c].key))
			markup(doc, " <span class=\"key %s\">%s</span>", curves[c].colour,
			       curves[c].title);
	markup(doc, "</figcaption><div class=\"plot\">");
	axis_draw(doc, &axis);
	markup(doc,
	       "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\" role=\"img\" "
	       "aria-label=\"The share of misses on %s, by size of cache\">",
	       device_name(device));
	for (size_t c = 0; c < ARRAY_SIZE(curves); c++) {
		const json_t *curve = tree_at(device, curves[c].key);
		double y = 0;

		markup(doc, "<path class=\"line %s\" d=\"", curves[c].colour);
		json_array_foreach(curve, i, point) {
			y = 99 - 98 * tree_number(point, "miss_ratio");
			markup(doc, "%s%.1f %.1f", i ? "L" : "M",
			       100 * (octave_at(curve, i) - low) / span, y);
		}
		markup(doc, "%s\"/>", json_array_size(curve) ? "H100" : "");
	}
	markup(doc, "</svg></div><div class=\"ticks\">");
	for (int octave = 0; octave <= span; octave += span / MAX_SIZE_TICKS + 1)
		markup(doc, "<span style=\"left:%.1f%%\">%s</span>", 100.0 * octave / span,
		       format_bytes(exp2(low + octave)).text);
	markup(doc, "</div></figure>\n");
}

static void show_hits(struct document *doc, const json_t *point)
{
	document_print(doc, "%s",
		       format_figure(TYPE_SHARE, 1 - tree_number(point, "miss_ratio")).text);
}

static void show_hit_bar(struct document *doc, const json_t *point)
{
	document_print(doc, "%s", prose_bar(1 - tree_number(point, "miss_ratio"), MAX_BAR).text);
}

/* One row for each doubling is enough to read. JSON and CSV have every point. */
static void show_curve(struct document *doc, const json_t *curve, const char *title)
{
	static const struct column columns[] = {
		{ "cache_bytes", "cache", TYPE_BYTES, 10, .title = "Cache" },
		{ "miss_ratio", "misses", TYPE_SHARE, 8, .title = "Misses" },
		{ "miss_ratio", "hits", TYPE_SHARE, 8, .title = "Hits", .show = show_hits },
		{ "miss_ratio", "", TYPE_TEXT, MAX_BAR, .show = show_hit_bar },
		{ 0 },
	};
	size_t count = json_array_size(curve);

	if (!count)
		return;
	show_title(doc, title);
	document_begin_table(doc, columns);
	for (size_t i = 0; i < count; i++)
		if (!i || i + 1 == count || (int)octave_at(curve, i) > (int)octave_at(curve, i - 1))
			document_row(doc, NULL, json_array_get(curve, i));
	document_end_table(doc);
}

static void show_working_set(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ "end_ns", "after", TYPE_DURATION, 10, .title = "After" },
		{ "working_set_bytes", "in all", TYPE_BYTES, 10, .title = "In all" },
		{ "read_working_set_bytes", "read", TYPE_BYTES, 10, .title = "Read" },
		{ "written_working_set_bytes", "written", TYPE_BYTES, 10, .title = "Written" },
		{ 0 },
	};
	const json_t *rows = tree_at(device, "working_set_over_time");
	size_t count = json_array_size(rows), step = (count - 1) / MAX_GROWTH_ROWS + 1;

	show_title(doc, "Working set");
	document_paragraph(doc,
			   "The I/O touched %s. The hottest 1%% of those blocks took %s of it, and "
			   "the hottest 10%% took %s.",
			   FIGURE(TYPE_BYTES, device, "working_set_bytes"),
			   FIGURE(TYPE_SHARE, device, "hottest_1_percent_share"),
			   FIGURE(TYPE_SHARE, device, "hottest_10_percent_share"));
	document_begin_table(doc, columns);
	for (size_t i = (count - 1) % step; i < count; i += step)
		document_row(doc, NULL, json_array_get(rows, i));
	document_end_table(doc);
}

static void show_overwrites(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ "within_ns", "within", TYPE_DURATION, 10, .title = "Within" },
		{ "share", "of blocks written", TYPE_SHARE, 18, .title = "Of blocks written" },
		{ 0 },
	};

	if (!tree_size(device, "overwritten"))
		return;
	show_title(doc, "Overwritten");
	document_table(doc, columns, tree_at(device, "overwritten"), ALL_ROWS);
}

static void show_requests(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ NULL, "", TYPE_TEXT, 8, .title = "Operation", .is_label = true },
		{ "requests", "requests", TYPE_COUNT, 13, .title = "Requests" },
		{ "bytes", "bytes", TYPE_BYTES, 10, .title = "Bytes" },
		{ "mean_bytes", "mean size", TYPE_BYTES, 10, .title = "Mean size" },
		{ "p50_bytes", "p50", TYPE_BYTES, 10, .title = "p50" },
		{ "p90_bytes", "p90", TYPE_BYTES, 10, .title = "p90" },
		{ "p99_bytes", "p99", TYPE_BYTES, 10, .title = "p99" },
		{ 0 },
	};

	show_title(doc, "Requests");
	document_paragraph(doc, "%s were reads, and %s were sequential.",
			   FIGURE(TYPE_SHARE, device, "read_share"),
			   FIGURE(TYPE_SHARE, device, "sequential_share"));
	document_begin_table(doc, columns);
	document_row(doc, "reads", tree_at(device, "reads"));
	document_row(doc, "writes", tree_at(device, "writes"));
	document_end_table(doc);
}

static void show_bursts(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ "interval_ns", "in any", TYPE_DURATION, 10, .title = "In any" },
		{ "peak_iops", "peak IOPS", TYPE_PER_SECOND, 11, .title = "Peak IOPS" },
		{ "peak_to_mean", "times the mean", TYPE_NUMBER, 15, .title = "Times the mean" },
		{ "peak_bytes_per_second", "peak throughput", TYPE_BYTES_PER_SECOND, 16,
		  .title = "Peak throughput" },
		{ 0 },
	};

	show_title(doc, "Bursts");
	document_table(doc, columns, tree_at(device, "burstiness"), ALL_ROWS);
}

static void show_workload(struct document *doc)
{
	const json_t *device;
	size_t i;

	markup_head(doc, "Workload", tree_string(doc->root, "trace"));
	markup(doc, "<h1>Workload of %s</h1>\n", tree_string(doc->root, "trace"));
	if (!tree_size(doc->root, "devices"))
		document_paragraph(doc, "The trace has no read or write to size a cache for.");
	json_array_foreach(tree_at(doc->root, "devices"), i, device) {
		prose_chapter(doc, "%s", device_name(device));
		markup(doc, "<section><h2>%s</h2>\n<h3>Summary</h3>\n", device_name(device));
		show_sentences(doc, tree_at(device, "summary"), false);
		if (!i)
			show_sentences(doc, tree_at(doc->root, "notes"), true);
		draw_curves(doc, device);
		for (size_t c = 0; c < ARRAY_SIZE(curves); c++)
			show_curve(doc, tree_at(device, curves[c].key), curves[c].title);
		show_working_set(doc, device);
		show_overwrites(doc, device);
		show_requests(doc, device);
		show_bursts(doc, device);
		markup(doc, "</section>\n");
	}
	markup_list(doc, tree_at(doc->root, "warnings"));
}

void show_cache_sizes(struct document *doc)
{
	const json_t *devices = tree_at(doc->root, "workload.devices");
	size_t count = json_array_size(devices);

	if (!count)
		return;
	document_section(doc, "cache", "Cache size");
	for (size_t i = 0; i < MIN(count, MAX_CURVES_IN_REPORT); i++) {
		const json_t *device = json_array_get(devices, i);

		if (count > 1)
			markup(doc, "<h3>%s</h3>\n", device_name(device));
		show_sentences(doc, tree_at(device, "summary"), false);
		draw_curves(doc, device);
	}
	markup_more(doc, count, MAX_CURVES_IN_REPORT);
	show_sentences(doc, tree_at(doc->root, "workload.notes"), true);
	document_end_section(doc, "This covers the whole trace. `ioparse workload` gives more.");
}

enum {
	ACCESSES_COLUMN = 2,
	POINT_COLUMNS_END = 5,
};

static const struct column csv_columns[] = {
	{ "device", NULL, TYPE_TEXT, 0, "The device's major and minor numbers" },
	{ "name", NULL, TYPE_TEXT, 0, "The device's name; null if unknown" },
	{ "accesses", NULL, TYPE_TEXT, 0, "What the cache sees: \"reads\" or \"all\"" },
	{ "cache_bytes", NULL, TYPE_BYTES, 0, "The size of the cache" },
	{ "miss_ratio", NULL, TYPE_SHARE, 0, "The share of accesses to blocks that it lacked" },
	{ "working_set_bytes", NULL, TYPE_BYTES, 0, "The blocks that were read or written" },
	{ "read_working_set_bytes", NULL, TYPE_BYTES, 0, "The blocks that were read" },
	{ "written_working_set_bytes", NULL, TYPE_BYTES, 0, "The blocks that were written" },
	{ "hottest_1_percent_share", NULL, TYPE_SHARE, 0, "I/O to the hottest 1% of blocks" },
	{ "hottest_10_percent_share", NULL, TYPE_SHARE, 0, "I/O to the hottest 10% of blocks" },
	{ "overwritten_share", NULL, TYPE_SHARE, 0, "Blocks written again; null with no writes" },
	{ "read_share", NULL, TYPE_SHARE, 0, "The share of requests that were reads" },
	{ "sequential_share", NULL, TYPE_SHARE, 0, "The share of requests that continued a run" },
	{ "too_short", NULL, TYPE_BOOLEAN, 0, "Whether the trace is too short to size a cache" },
};

static int add_curve(struct table *table, const json_t *device, size_t curve)
{
	struct value values[ARRAY_SIZE(csv_columns)];
	const json_t *point;
	int result = 0;
	size_t row;

	json_array_foreach(tree_at(device, curves[curve].key), row, point) {
		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			values[i] = i == ACCESSES_COLUMN ? value_text(curves[curve].accesses)
				    : i > ACCESSES_COLUMN && i < POINT_COLUMNS_END
					    ? column_value(&csv_columns[i], point)
					    : column_value(&csv_columns[i], device);
		result = result ?: table_add(table, values);
	}
	return result;
}

static int add_rows(struct table *table, const json_t *root)
{
	const json_t *device;
	int result = 0;
	size_t i;

	json_array_foreach(tree_at(root, "devices"), i, device)
		for (size_t curve = 0; curve < ARRAY_SIZE(curves); curve++)
			result = result ?: add_curve(table, device, curve);
	return result;
}

const struct layout workload_layout = { show_workload, csv_columns, ARRAY_SIZE(csv_columns),
					add_rows };
