#include "analyze/views/charts/describe.h"

#include <math.h>

#include "analyze/views/charts/series.h"
#include "render/tree.h"

/* The whole trace is shown in columns of a few pixels, each with enough requests to be steady. */
#define OVERVIEW_MAX_COLUMNS 300
#define OVERVIEW_MIN_COLUMNS 128
#define OVERVIEW_REQUESTS_PER_COLUMN 8

/* Generous estimates of what the renderer writes. */
#define BYTES_PER_COLUMN 400
#define BYTES_PER_HEAT_MARK 14
#define BYTES_PER_PLACE_MARK 8

#define MIN_SECTOR_ROWS 40
#define COLUMNS_PER_SECTOR_ROW 4
#define MIN_HEAT_ROWS (6 * HEAT_ROWS_PER_OCTAVE)

/* Those with a colour, the busiest first; 0 where there are fewer. */
struct palette {
	uint16_t owners[CHART_MAX_OWNERS];
};

static const struct chart_column *column_at(const struct timeline *timeline, size_t index)
{
	return timeline_cell(timeline, index);
}

/* A rate over a sliver of time is noise, so a short last column joins the one before it. */
static void fold_sliver(struct timeline *timeline, int64_t end_ns)
{
	size_t last = timeline_reach(timeline, end_ns);

	if (!last ||
	    end_ns - timeline_cell_start(timeline, last) >= timeline_width_ns(timeline) / 2)
		return;
	chart_column_merge(timeline_cell(timeline, last - 1), column_at(timeline, last));
	*(struct chart_column *)timeline_cell(timeline, last) = (struct chart_column){ 0 };
	timeline->count--;
}

static void coarsen(struct timeline *timeline, int64_t end_ns)
{
	timeline_widen(timeline, timeline->shift + 1);
	fold_sliver(timeline, end_ns);
}

/* A full sector map is most of a page, and its rows matter less than the columns that all share. */
static void shrink(struct chart_recorder *recorder, int64_t end_ns)
{
	if (sector_axis_rows(&recorder->axis) >
	    MAX(recorder->timeline.count / COLUMNS_PER_SECTOR_ROW, MIN_SECTOR_ROWS))
		chart_recorder_halve_rows(recorder);
	else
		coarsen(&recorder->timeline, end_ns);
}

static size_t page_bytes(const struct timeline *timeline)
{
	size_t bytes = timeline->count * BYTES_PER_COLUMN;

	for (size_t i = 0; i < timeline->count; i++) {
		const struct chart_column *column = column_at(timeline, i);

		for (size_t row = 0; row < HEAT_ROWS; row++)
			bytes += column->heat[row] ? BYTES_PER_HEAT_MARK : 0;
		for (size_t row = 0; row < SECTOR_ROWS; row++)
			bytes += column->places[row].owner ? BYTES_PER_PLACE_MARK : 0;
	}
	return bytes;
}

static json_t *describe_heat_column(const struct chart_column *column, unsigned low, unsigned high)
{
	json_t *counts = json_array();

	while (high > low && !column->heat[high - 1])
		high--;
	for (unsigned row = low; row < high; row++)
		tree_append(&counts, json_integer(column->heat[row]));
	return counts;
}

static double heat_row_start_ns(unsigned row)
{
	return exp2(HEAT_FIRST_OCTAVE + (double)row / HEAT_ROWS_PER_OCTAVE);
}

static json_t *describe_heat(const struct timeline *timeline)
{
	unsigned low = HEAT_ROWS, high = 0, margin;
	uint32_t most = 0;
	json_t *counts;

	for (size_t i = 0; i < timeline->count; i++) {
		for (unsigned row = 0; row < HEAT_ROWS; row++) {
			if (!column_at(timeline, i)->heat[row])
				continue;
			low = MIN(low, row);
			high = MAX(high, row + 1);
			most = MAX(most, column_at(timeline, i)->heat[row]);
		}
	}
	if (!most)
		return json_null();
	margin = 1 + (MIN_HEAT_ROWS - MIN(high - low, MIN_HEAT_ROWS)) / 2;
	low -= MIN(margin, low);
	high = MIN(high + margin, HEAT_ROWS);
	counts = json_array();
	for (size_t i = 0; i < timeline->count; i++)
		tree_append(&counts, describe_heat_column(column_at(timeline, i), low, high));
	return json_pack("{s:f,s:f,s:i,s:I,s:o}", "from_ns", heat_row_start_ns(low), "to_ns",
			 heat_row_start_ns(high), "rows", high - low, "max", (json_int_t)most,
			 "counts", counts);
}

static char owner_character(const struct palette *palette, uint16_t owner)
{
	if (!owner)
		return ' ';
	for (int i = 0; i < CHART_MAX_OWNERS; i++)
		if (palette->owners[i] == owner)
			return (char)('0' + i);
	return '+';
}

static json_t *describe_places(const struct chart_recorder *recorder, const struct palette *palette)
{
	const struct sector_axis *axis = &recorder->axis;
	uint64_t low = axis->lowest >> axis->shift, high = axis->highest >> axis->shift;
	size_t rows = sector_axis_rows(axis);
	json_t *owners;

	if (!rows)
		return json_null();
	owners = json_array();
	for (size_t i = 0; i < recorder->timeline.count; i++) {
		const struct vote *places =
			column_at(&recorder->timeline, i)->places + (low - axis->first_row);
		char text[SECTOR_ROWS];
		size_t length = 0;

		for (size_t row = 0; row < rows; row++) {
			text[row] = owner_character(palette, places[row].owner);
			length = places[row].owner ? row + 1 : length;
		}
		tree_append(&owners, json_stringn(text, length));
	}
	return json_pack("{s:f,s:f,s:i,s:o}", "from_sector", ldexp(low, (int)axis->shift),
			 "to_sector", ldexp(high + 1, (int)axis->shift), "rows", (int)rows,
			 "owners", owners);
}

static json_t *describe_level(const struct chart_recorder *recorder, const struct palette *palette,
			      int64_t end_ns)
{
	const struct timeline *timeline = &recorder->timeline;

	return json_pack("{s:I,s:i,s:o,s:o,s:o}", "width_ns",
			 (json_int_t)timeline_width_ns(timeline), "columns", (int)timeline->count,
			 "series", chart_series(timeline, recorder->device, end_ns), "heat",
			 describe_heat(timeline), "places", describe_places(recorder, palette));
}

/* Owners are ranked over all devices, so that each has the same colour on every map. */
static json_t *choose_palette(const struct owners *owners, struct palette *palette)
{
	json_t *described = json_array();

	for (size_t place = 0; place < MIN(owners->count, CHART_MAX_OWNERS); place++) {
		const struct owner *best = &owners->list[0];

		for (size_t number = 1; number <= owners->count; number++)
			if (owners->list[number].requests > best->requests &&
			    owner_character(palette, number) == '+')
				best = &owners->list[number];
		palette->owners[place] = best - owners->list;
		tree_append(&described,
			    json_pack("{s:o,s:s}", "process", name_json(best->process->name), "op",
				      op_names[best->op]));
	}
	return described;
}

static bool suits_overview(const struct chart_recorder *recorder)
{
	size_t columns = recorder->timeline.count;

	return columns <= OVERVIEW_MIN_COLUMNS ||
	       (columns <= OVERVIEW_MAX_COLUMNS &&
		recorder->requests / columns >= OVERVIEW_REQUESTS_PER_COLUMN);
}

json_t *chart_describe(struct chart_recorder *recorder, const struct owners *owners, int64_t end_ns,
		       size_t bytes)
{
	struct timeline *timeline = &recorder->timeline;
	struct palette palette = { 0 };
	json_t *named = choose_palette(owners, &palette), *levels = json_array();

	fold_sliver(timeline, end_ns);
	/* A second level has at most half the columns of the first. */
	while (timeline->count > 1 &&
	       page_bytes(timeline) > (suits_overview(recorder) ? bytes : bytes / 5 * 3))
		shrink(recorder, end_ns);
	if (!suits_overview(recorder))
		tree_append(&levels, describe_level(recorder, &palette, end_ns));
	while (!suits_overview(recorder))
		coarsen(timeline, end_ns);
	tree_append(&levels, describe_level(recorder, &palette, end_ns));
	return json_pack("{s:I,s:I,s:o,s:o}", "start_ns", (json_int_t)timeline->start_ns, "end_ns",
			 (json_int_t)end_ns, "owners", named, "levels", levels);
}
