/* The shape of a device's I/O: merges, sizes and seeks. */
#include <stdio.h>

#include "analyze/views/report/layout/layout.h"
#include "render/chart.h"

#define MAX_TEXT_REGIONS 3
#define MIN_HOT_SHARE 0.05
/* A hot region is this many standard deviations beyond what chance would give it. */
#define MIN_HOT_DEVIATIONS 4
#define MIN_SHARE_WITH_STREAMS 0.2
/* Text and the histograms set this many orders side by side. */
#define MAX_ORDERS 2
#define MAX_CELL 128

static const struct {
	const char *path, *label, *event, *colour, *distances_path;
} orders[] = {
	{ "seeks.queued", "as submitted", "Q", "before", "seeks.queued.distance_sectors" },
	{ "seeks.issued", "as issued", "D", "after", "seeks.issued.distance_sectors" },
	{ "seeks.completed", "as completed", "C", "total", "seeks.completed.distance_sectors" },
};

/* HTML has a table of one row, which the script can fill, and text has a sentence. */
static void show_merges(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ "back", NULL, TYPE_COUNT, .title = "Back merges" },
		{ "front", NULL, TYPE_COUNT, .title = "Front merges" },
		{ "request", NULL, TYPE_COUNT, .title = "Of whole requests" },
		{ "silent", NULL, TYPE_COUNT, .title = "With no event" },
		{ "bios_per_request", NULL, TYPE_NUMBER, .title = "Bios in a request" },
		{ "bios_in_request.max", NULL, TYPE_COUNT, .title = "At most" },
		{ 0 },
	};
	const json_t *merges = tree_at(device, "merges");
	char if_silent[64] = "";

	if (document_is_html(doc)) {
		markup_source(doc, "device");
		document_begin_table(doc, columns);
		document_row_at(doc, NULL, device, "merges");
		document_end_table(doc);
		return;
	}
	if (tree_integer(merges, "silent") > 0)
		snprintf(if_silent, sizeof(if_silent), ", %s with no event",
			 FIGURE(TYPE_COUNT, merges, "silent"));
	prose_note(doc,
		   "Merges: %s back, %s front, %s of whole requests%s. %s bios to a request, at "
		   "most %s.",
		   FIGURE(TYPE_COUNT, merges, "back"), FIGURE(TYPE_COUNT, merges, "front"),
		   FIGURE(TYPE_COUNT, merges, "request"), if_silent,
		   FIGURE(TYPE_NUMBER, merges, "bios_per_request"),
		   FIGURE(TYPE_COUNT, merges, "bios_in_request.max"));
}

void show_sizes(struct document *doc, const json_t *device)
{
	static const struct column columns[] = { SUMMARY_COLUMNS("Size", TYPE_BYTES){ 0 } };
	const json_t *discard = tree_at(device, "operations.discard");
	bool knows_merges = report_device_saw(device, "Q") && report_device_saw(device, "D");

	if (!has_samples(tree_at(device, "request_bytes")) &&
	    !has_samples(tree_at(discard, "request_bytes")) && !document_is_html(doc))
		return;
	prose_heading(doc, knows_merges ? "Merges and sizes" : "Sizes");
	markup_source(doc, "device");
	document_begin_table(doc, columns);
	show_summary(doc, "bios, as submitted", device, "bio_bytes");
	show_summary(doc, "requests", device, "request_bytes");
	show_summary(doc, "discard bios", device, "operations.discard.bio_bytes");
	show_summary(doc, "discard requests", device, "operations.discard.request_bytes");
	document_end_table(doc);
	if (tree_integer(device, "totals.merges") > 0)
		show_merges(doc, device);
	else if (knows_merges)
		document_paragraph(doc, "Nothing merged.");
}

/* Draws the first histograms that have rows: the I/O as it was asked for, and as it was issued. */
static void markup_comparison(struct document *doc, const char *title, enum value_type type,
			      const struct histogram_bars *candidates, size_t count)
{
	struct histogram_bars bars[MAX_ORDERS];
	struct octave_range range = { 0 };
	size_t shown = 0;

	for (size_t i = 0; i < count && shown < ARRAY_SIZE(bars); i++) {
		if (!json_array_size(candidates[i].rows))
			continue;
		octave_range_cover(&range, candidates[i].rows);
		bars[shown++] = candidates[i];
	}
	if (shown)
		markup_histogram(doc, title, type, range, bars, shown);
}

void markup_pattern_histograms(struct document *doc, const json_t *device)
{
	const struct histogram_bars sizes[] = {
		{ tree_at(device, "size_histograms.bio_bytes"), "before", "bios", "bio_bytes" },
		{ tree_at(device, "size_histograms.request_bytes"), "after", "requests",
		  "request_bytes" },
	};
	struct histogram_bars distances[ARRAY_SIZE(orders)];

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		distances[i] = (struct histogram_bars){
			tree_at(tree_at(device, orders[i].path), "distance_histogram"),
			orders[i].colour, orders[i].label, orders[i].distances_path
		};
	markup_comparison(doc, "Size", TYPE_BYTES, sizes, ARRAY_SIZE(sizes));
	markup_comparison(doc, "Seek distance", TYPE_SECTORS, distances, ARRAY_SIZE(distances));
}

static void format_pattern(char *cell, const json_t *order)
{
	const char *pattern = tree_string(order, "pattern");

	if (tree_integer(order, "streams") > 1 &&
	    tree_number(order, "sequential_share") > MIN_SHARE_WITH_STREAMS)
		snprintf(cell, MAX_CELL, "%s, about %s streams", pattern,
			 FIGURE(TYPE_COUNT, order, "streams"));
	else
		snprintf(cell, MAX_CELL, "%s", pattern);
}

static void format_sequential(char *cell, const json_t *order)
{
	snprintf(cell, MAX_CELL, "%s (%s with no seek)",
		 FIGURE(TYPE_SHARE, order, "sequential_share"),
		 FIGURE(TYPE_SHARE, order, "contiguous_share"));
}

static void format_runs(char *cell, const json_t *order)
{
	if (tree_integer(order, "run_ios.count") > 0)
		snprintf(cell, MAX_CELL, "%s, median %s I/Os or %s",
			 FIGURE(TYPE_COUNT, order, "run_ios.count"),
			 FIGURE(TYPE_COUNT, order, "run_ios.p50"),
			 FIGURE(TYPE_BYTES, order, "run_bytes.p50"));
}

static void format_distances(char *cell, const json_t *distances)
{
	if (tree_integer(distances, "count") > 0)
		snprintf(cell, MAX_CELL, "%s, median %s, mean %s",
			 FIGURE(TYPE_COUNT, distances, "count"),
			 FIGURE(TYPE_SECTORS, distances, "p50"),
			 FIGURE(TYPE_SECTORS, distances, "mean"));
}

static const struct {
	const char *label;
	const char *key; /* `format` gets this member of the order, or the order if it is NULL. */
	void (*format)(char *cell, const json_t *object);
} seek_rows[] = {
	{ "pattern", NULL, format_pattern },
	{ "sequential", NULL, format_sequential },
	{ "runs", NULL, format_runs },
	{ "seeks", "distance_sectors", format_distances },
	{ " forward", "forward_sectors", format_distances },
	{ " backward", "backward_sectors", format_distances },
};

/* Random I/O has a hottest region too, by chance. */
static bool is_hot(const json_t *order, const json_t *region)
{
	double even = tree_number(order, "ios") / tree_number(order, "regions_touched");

	return tree_number(region, "share") >= MIN_HOT_SHARE ||
	       tree_number(region, "ios") >= 2 * even + MIN_HOT_DEVIATIONS * sqrt(even);
}

static void prose_hottest(struct document *doc, const json_t *order)
{
	const json_t *regions = tree_at(order, "hottest");
	char list[MAX_TEXT_REGIONS * MAX_CELL] = "none stands out";
	size_t used = 0;

	for (size_t i = 0; i < MIN(json_array_size(regions), MAX_TEXT_REGIONS); i++) {
		const json_t *region = json_array_get(regions, i);

		if (is_hot(order, region))
			used += snprintf(list + used, sizeof(list) - used, "%s%s at sector %lld",
					 i ? ", " : "", FIGURE(TYPE_SHARE, region, "share"),
					 (long long)tree_integer(region, "sector"));
	}
	prose_note(doc, "regions    %s touched, of %s each",
		   FIGURE(TYPE_COUNT, order, "regions_touched"),
		   FIGURE(TYPE_SECTORS, json_array_get(regions, 0), "sectors"));
	prose_paragraph(doc, EMPHASIS_NONE, "  hottest    ", "%s", list);
}

static void prose_seeks(struct document *doc, const json_t *device)
{
	struct column columns[MAX_ORDERS + 2] = { { NULL, "", TYPE_TEXT, 10 } };
	struct label headings[MAX_ORDERS];
	const json_t *shown[MAX_ORDERS];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(orders) && count < MAX_ORDERS; i++) {
		shown[count] = tree_at(device, orders[i].path);
		if (!tree_at(shown[count], "pattern"))
			continue;
		headings[count] = format_label("%s (%s order)", orders[i].label, orders[i].event);
		columns[count + 1] = (struct column){ NULL, headings[count].text, TYPE_TEXT, 43 };
		count++;
	}
	if (!count)
		return;
	prose_heading(doc, "Seeks");
	document_begin_table(doc, columns);
	for (size_t row = 0; row < ARRAY_SIZE(seek_rows); row++) {
		const char *key = seek_rows[row].key;
		char cells[MAX_ORDERS][MAX_CELL] = { "", "" };

		for (size_t i = 0; i < count; i++)
			seek_rows[row].format(cells[i], key ? tree_at(shown[i], key) : shown[i]);
		if (cells[0][0] || cells[1][0])
			prose_row(doc, CELLS(seek_rows[row].label, cells[0], cells[1]));
	}
	prose_hottest(doc, shown[count - 1]);
}

static void show_hottest(struct document *doc, const json_t *order)
{
	const json_t *region = json_array_get(tree_at(order, "hottest"), 0);

	document_print(doc, "%s in the %s from sector %lld", FIGURE(TYPE_SHARE, region, "share"),
		       FIGURE(TYPE_SECTORS, region, "sectors"),
		       (long long)tree_integer(region, "sector"));
}

/* Text has a column for each order, and HTML has a row for each. */
void show_seeks(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ .title = "Order", .is_label = true },
		{ "pattern", .title = "Pattern" },
		{ "sequential_share", NULL, TYPE_SHARE, .title = "Sequential" },
		{ "contiguous_share", NULL, TYPE_SHARE, .title = "With no seek" },
		{ "streams", NULL, TYPE_COUNT, .title = "Streams" },
		{ "run_bytes.p50", NULL, TYPE_BYTES, .title = "Median run" },
		{ "distance_sectors.count", NULL, TYPE_COUNT, .title = "Seeks" },
		{ "backward_sectors.count", NULL, TYPE_COUNT, .title = "Backward" },
		{ "distance_sectors.p50", NULL, TYPE_SECTORS, .title = "Median seek" },
		{ "hottest", .title = "Hottest region", .show = show_hottest },
		{ 0 },
	};

	if (!document_is_html(doc)) {
		prose_seeks(doc, device);
		return;
	}
	markup_source(doc, "device");
	document_begin_table(doc, columns);
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (tree_at(tree_at(device, orders[i].path), "pattern"))
			document_row_at(doc, orders[i].label, device, orders[i].path);
	document_end_table(doc);
}
