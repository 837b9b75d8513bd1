/* The shape of a device's I/O: merges, sizes and seeks. */
#include "render/html/histogram.h"
#include "render/html/parts.h"

static const struct {
	const char *path, *label, *colour;
} orders[] = {
	{ "seeks.queued", "as submitted", "before" },
	{ "seeks.issued", "as issued", "after" },
	{ "seeks.completed", "as completed", "total" },
};

/* Each I/O as it was asked for, and as the device got it. */
static void draw_pair(struct output *output, const char *title, const char *unit,
		      const struct histogram_bars *candidates, size_t count)
{
	struct histogram_bars bars[2];
	struct octave_range range = { 0 };
	size_t shown = 0;

	for (size_t i = 0; i < count && shown < ARRAY_SIZE(bars); i++) {
		if (!json_array_size(candidates[i].rows))
			continue;
		octave_range_cover(&range, candidates[i].rows);
		bars[shown++] = candidates[i];
	}
	if (shown)
		html_histogram(output, title, unit, range, bars, shown);
}

void html_pattern_histograms(struct output *output, const json_t *device)
{
	const struct histogram_bars sizes[] = {
		{ json_at(device, "size_histograms.bio_bytes"), "before", "bios" },
		{ json_at(device, "size_histograms.request_bytes"), "after", "requests" },
	};
	struct histogram_bars distances[ARRAY_SIZE(orders)];

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		distances[i] = (struct histogram_bars){ json_at(json_at(device, orders[i].path),
								"distance_histogram"),
							orders[i].colour, orders[i].label };
	draw_pair(output, "Size", "bytes", sizes, ARRAY_SIZE(sizes));
	draw_pair(output, "Seek distance", "sectors", distances, ARRAY_SIZE(distances));
}

void html_merges(struct output *output, const json_t *report, const json_t *device)
{
	static const struct html_column columns[] = { SUMMARY_COLUMNS("bytes"), { 0 } };
	struct html_table table = { output, report, columns, "Size" };
	const json_t *merges = json_at(device, "merges");

	html_summary_row(&table, "bios, as submitted", json_at(device, "bio_bytes"));
	html_summary_row(&table, "requests", json_at(device, "request_bytes"));
	html_summary_row(&table, "discard bios", json_at(device, "operations.discard.bio_bytes"));
	html_summary_row(&table, "discard requests",
			 json_at(device, "operations.discard.request_bytes"));
	html_table_end(&table);
	if (json_integer_at(device, "totals.merges") > 0)
		markup(output,
		       "<p>Merges: %s back, %s front, %s of whole requests and %s with no event. "
		       "A request held %s bios on average, and %s at most.</p>\n",
		       FIGURE("count", merges, "back"), FIGURE("count", merges, "front"),
		       FIGURE("count", merges, "request"), FIGURE("count", merges, "silent"),
		       FIGURE("number", merges, "bios_per_request"),
		       FIGURE("count", merges, "bios_in_request.max"));
	else if (report_device_saw(device, "Q") && report_device_saw(device, "D"))
		markup(output, "<p>Nothing merged.</p>\n");
}

static void cell_hottest(struct output *output, const json_t *report, const json_t *regions)
{
	const json_t *region = json_array_get(regions, 0);

	markup(output, "%s in the %s from sector ", FIGURE("share", region, "share"),
	       FIGURE("sectors", region, "sectors"));
	cell_digits(output, report, json_at(region, "sector"));
}

void html_seeks(struct output *output, const json_t *report, const json_t *device)
{
	static const struct html_column columns[] = {
		{ "Pattern", "pattern" },
		{ "Sequential", "sequential_share", "share" },
		{ "Streams", "streams", "count" },
		{ "Median run", "run_bytes.p50", "bytes" },
		{ "Seeks", "distance_sectors.count", "count" },
		{ "Backward", "backward_sectors.count", "count" },
		{ "Median seek", "distance_sectors.p50", "sectors" },
		{ "Hottest region", "hottest", NULL, cell_hottest },
		{ 0 },
	};
	struct html_table table = { output, report, columns, "Order" };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		const json_t *order = json_at(device, orders[i].path);

		if (json_at(order, "pattern"))
			html_table_row(&table, orders[i].label, order);
	}
	html_table_end(&table);
}
