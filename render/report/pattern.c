/* The shape of a device's I/O: merges, sizes and seeks. */
#include <math.h>
#include <stdio.h>

#include "render/report/parts.h"

#define REGIONS_SHOWN 3
#define HOT_SHARE 0.05
#define HOT_BEYOND_CHANCE 4 /* standard deviations */
#define MAX_ORDERS 2
#define CELL_BYTES 128

static void render_merge_kinds(struct output *output, const json_t *merges, int64_t all)
{
	char silent[64] = "";

	if (!all) {
		prose_note(output, "Nothing merged.");
		return;
	}
	if (json_integer_at(merges, "silent") > 0)
		snprintf(silent, sizeof(silent), ", %s with no event",
			 FIGURE("count", merges, "silent"));
	prose_note(output,
		   "Merges: %s back, %s front, %s of whole requests%s. %s bios to a request, at "
		   "most %s.",
		   FIGURE("count", merges, "back"), FIGURE("count", merges, "front"),
		   FIGURE("count", merges, "request"), silent,
		   FIGURE("number", merges, "bios_per_request"),
		   FIGURE("count", merges, "bios_in_request.max"));
}

void render_merges(struct output *output, const json_t *device)
{
	const json_t *discard = json_at(device, "operations.discard");
	bool follows_merges = report_device_saw(device, "Q") && report_device_saw(device, "D");

	if (json_integer_at(device, "request_bytes.count") <= 0 &&
	    json_integer_at(discard, "request_bytes.count") <= 0)
		return;
	prose_heading(output, follows_merges ? "Merges and sizes" : "Sizes");
	render_summary_header(output);
	render_summary(output, "bios, as submitted", "bytes", json_at(device, "bio_bytes"));
	render_summary(output, "requests", "bytes", json_at(device, "request_bytes"));
	render_summary(output, "discard bios", "bytes", json_at(discard, "bio_bytes"));
	render_summary(output, "discard requests", "bytes", json_at(discard, "request_bytes"));
	if (follows_merges || json_integer_at(device, "totals.merges") > 0)
		render_merge_kinds(output, json_at(device, "merges"),
				   json_integer_at(device, "totals.merges"));
}

static void show_pattern(char *cell, const json_t *order)
{
	const char *pattern = json_string_at(order, "pattern");

	if (json_integer_at(order, "streams") > 1 &&
	    json_number_at(order, "sequential_share") > 0.2)
		snprintf(cell, CELL_BYTES, "%s, about %s streams", pattern,
			 FIGURE("count", order, "streams"));
	else
		snprintf(cell, CELL_BYTES, "%s", pattern);
}

static void show_sequential(char *cell, const json_t *order)
{
	snprintf(cell, CELL_BYTES, "%s (%s with no seek)",
		 FIGURE("share", order, "sequential_share"),
		 FIGURE("share", order, "contiguous_share"));
}

static void show_runs(char *cell, const json_t *order)
{
	if (json_integer_at(order, "run_ios.count") > 0)
		snprintf(cell, CELL_BYTES, "%s, median %s I/Os or %s",
			 FIGURE("count", order, "run_ios.count"),
			 FIGURE("count", order, "run_ios.p50"),
			 FIGURE("bytes", order, "run_bytes.p50"));
}

static void show_distances(char *cell, const json_t *distances)
{
	if (json_integer_at(distances, "count") > 0)
		snprintf(cell, CELL_BYTES, "%s, median %s, mean %s",
			 FIGURE("count", distances, "count"), FIGURE("sectors", distances, "p50"),
			 FIGURE("sectors", distances, "mean"));
}

static const struct {
	const char *label;
	const char *key; /* of what `show` is given; NULL for the order itself */
	void (*show)(char *cell, const json_t *object);
} seek_rows[] = {
	{ "pattern", NULL, show_pattern },
	{ "sequential", NULL, show_sequential },
	{ "runs", NULL, show_runs },
	{ "seeks", "distance_sectors", show_distances },
	{ " forward", "forward_sectors", show_distances },
	{ " backward", "backward_sectors", show_distances },
};

/* Random I/O has a hottest region too, by chance. */
static bool is_hot(const json_t *order, const json_t *region)
{
	double even = json_number_at(order, "ios") / json_number_at(order, "regions_touched");

	return json_number_at(region, "share") >= HOT_SHARE ||
	       json_number_at(region, "ios") >= 2 * even + HOT_BEYOND_CHANCE * sqrt(even);
}

static void render_hottest(struct output *output, const json_t *order)
{
	const json_t *regions = json_at(order, "hottest");
	char list[REGIONS_SHOWN * CELL_BYTES] = "none stands out";
	size_t used = 0;

	for (size_t i = 0; i < MIN(json_array_size(regions), REGIONS_SHOWN); i++) {
		const json_t *region = json_array_get(regions, i);

		if (is_hot(order, region))
			used += snprintf(list + used, sizeof(list) - used, "%s%s at sector %lld",
					 i ? ", " : "", FIGURE("share", region, "share"),
					 (long long)json_integer_at(region, "sector"));
	}
	prose_note(output, "regions    %s touched, of %s each",
		   FIGURE("count", order, "regions_touched"),
		   FIGURE("sectors", json_array_get(regions, 0), "sectors"));
	prose_paragraph(output, EMPHASIS_NONE, "  hottest    ", "%s", list);
}

void render_seeks(struct output *output, const json_t *device)
{
	static const char *const kinds[][2] = { { "queued", "as submitted (Q order)" },
						{ "issued", "as issued (D order)" },
						{ "completed", "as completed (C order)" } };
	static const int widths[] = { -10, -43, -43, 0 };
	const char *headings[MAX_ORDERS + 1] = { "", "", "" };
	const json_t *orders[MAX_ORDERS];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && count < MAX_ORDERS; i++) {
		orders[count] = json_at(json_at(device, "seeks"), kinds[i][0]);
		if (json_at(orders[count], "pattern"))
			headings[++count] = kinds[i][1];
	}
	if (!count)
		return;
	prose_heading(output, "Seeks");
	prose_header(output, widths, headings);
	for (size_t row = 0; row < ARRAY_SIZE(seek_rows); row++) {
		const char *key = seek_rows[row].key;
		char cells[MAX_ORDERS][CELL_BYTES] = { "", "" };

		for (size_t i = 0; i < count; i++)
			seek_rows[row].show(cells[i], key ? json_at(orders[i], key) : orders[i]);
		if (cells[0][0] || cells[1][0])
			prose_row(output, widths, CELLS(seek_rows[row].label, cells[0], cells[1]));
	}
	render_hottest(output, orders[count - 1]);
}
