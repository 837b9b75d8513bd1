/* Turns a recorder into JSON, at a resolution that fits its share of the page. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/views/charts/recorder.h"
#include "base/units.h"

#define MAX_COLOURED_OWNERS 8
#define SERIES_COUNT 15

/* The whole trace is shown in columns of a few pixels, each with enough requests to be steady. */
#define MAX_OVERVIEW_COLUMNS 300
#define MIN_OVERVIEW_COLUMNS 128
#define MIN_REQUESTS_PER_COLUMN 8

/* These are generous estimates of the HTML that the charts take. */
#define BYTES_PER_COLUMN 400
#define BYTES_PER_HEAT_MARK 14
#define BYTES_PER_PLACE_MARK 8

#define MIN_SECTOR_ROWS 40
#define COLUMNS_PER_SECTOR_ROW 4
#define MIN_HEAT_ROWS (6 * HEAT_ROWS_PER_OCTAVE)

/* These owners have a colour. The busiest is first, and unused places hold 0. */
struct palette {
	uint16_t owners[MAX_COLOURED_OWNERS];
};

static const struct chart_column *column_at(const struct timeline *timeline, size_t index)
{
	return timeline_cell(timeline, index);
}

/* A rate over a very short time is noise, so a short last column joins the one before it. */
static void merge_short_column(struct timeline *timeline, int64_t end_ns)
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
	merge_short_column(timeline, end_ns);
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

struct point {
	const char *key;
	double value;
};

struct points {
	struct point list[SERIES_COUNT];
};

static struct points points_of(const struct chart_column *column, double length_ns, bool staged)
{
	double per_second = NS_PER_S / length_ns;
	double waiting_ns = MAX(column->in_flight_ns - column->in_device_ns, 0);

	return (struct points){ {
		{ "reads", column->requests[OP_READ] * per_second },
		{ "writes", column->requests[OP_WRITE] * per_second },
		{ "discards", column->requests[OP_DISCARD] * per_second },
		{ "flushes", column->requests[OP_FLUSH] * per_second },
		{ "errors", column->errors * per_second },
		{ "read_bytes", column->sectors[OP_READ] * per_second * SECTOR_BYTES },
		{ "written_bytes", column->sectors[OP_WRITE] * per_second * SECTOR_BYTES },
		{ "total_ns", staged ? NAN : mean_time_ns(&column->total) },
		{ "queue_ns", mean_time_ns(&column->queue) },
		{ "service_ns", mean_time_ns(&column->service) },
		{ "flush_ns", mean_time_ns(&column->flush) },
		{ "in_flight", staged ? NAN : column->in_flight_ns / length_ns },
		{ "in_device", column->in_device_ns / length_ns },
		{ "waiting", staged ? waiting_ns / length_ns : NAN },
		{ "seeks", column->seeks * per_second },
	} };
}

/* A series that has nothing to show is null. The last column ends at `end_ns`. */
static json_t *describe_series(const struct timeline *timeline, const struct device *device,
			       int64_t end_ns)
{
	json_t *series = json_object(), *values[SERIES_COUNT];
	struct points keys = points_of(&(struct chart_column){ 0 }, 1, false);
	bool shown[SERIES_COUNT] = { 0 };

	for (size_t s = 0; s < SERIES_COUNT; s++)
		values[s] = json_array();
	for (size_t i = 0; i < timeline->count; i++) {
		int64_t length_ns = i + 1 < timeline->count
					    ? timeline_width_ns(timeline)
					    : end_ns - timeline_cell_start(timeline, i);
		struct points points = points_of(timeline_cell(timeline, i), length_ns,
						 device_saw(device, EVENT_ISSUE));

		for (size_t s = 0; s < SERIES_COUNT; s++) {
			double value = points.list[s].value;

			tree_append(&values[s], isfinite(value) ? json_real(value) : json_null());
			shown[s] |= isfinite(value) && value > 0;
		}
	}
	for (size_t s = 0; s < SERIES_COUNT; s++) {
		tree_add(&series, keys.list[s].key,
			 shown[s] ? json_incref(values[s]) : json_null());
		json_decref(values[s]);
	}
	return series;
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
	uint32_t max = 0;
	json_t *counts;

	for (size_t i = 0; i < timeline->count; i++) {
		for (unsigned row = 0; row < HEAT_ROWS; row++) {
			if (!column_at(timeline, i)->heat[row])
				continue;
			low = MIN(low, row);
			high = MAX(high, row + 1);
			max = MAX(max, column_at(timeline, i)->heat[row]);
		}
	}
	if (!max)
		return json_null();
	margin = 1 + (MIN_HEAT_ROWS - MIN(high - low, MIN_HEAT_ROWS)) / 2;
	low -= MIN(margin, low);
	high = MIN(high + margin, HEAT_ROWS);
	counts = json_array();
	for (size_t i = 0; i < timeline->count; i++)
		tree_append(&counts, describe_heat_column(column_at(timeline, i), low, high));
	return json_pack("{s:f,s:f,s:i,s:I,s:o}", "from_ns", heat_row_start_ns(low), "to_ns",
			 heat_row_start_ns(high), "rows", high - low, "max", (json_int_t)max,
			 "counts", counts);
}

static char owner_character(const struct palette *palette, uint16_t owner)
{
	if (!owner)
		return ' ';
	for (int i = 0; i < MAX_COLOURED_OWNERS; i++)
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
			 "series", describe_series(timeline, recorder->device, end_ns), "heat",
			 describe_heat(timeline), "places", describe_places(recorder, palette));
}

static json_t *describe_party(const struct process *process)
{
	struct party party = party_from_process(process);

	return process->name[0] ? json_string(party_title(&party).text) : json_null();
}

/* Owners are ranked over all devices, so that each has the same colour on every map. */
static json_t *choose_palette(const struct owners *owners, struct palette *palette)
{
	json_t *described = json_array();

	for (size_t place = 0; place < MIN(owners->count, MAX_COLOURED_OWNERS); place++) {
		const struct owner *best = &owners->list[0];

		for (size_t number = 1; number <= owners->count; number++)
			if (owners->list[number].requests > best->requests &&
			    owner_character(palette, number) == '+')
				best = &owners->list[number];
		palette->owners[place] = best - owners->list;
		tree_append(&described,
			    json_pack("{s:o,s:s}", "process", describe_party(best->process), "op",
				      op_names[best->op]));
	}
	return described;
}

static bool suits_overview(const struct chart_recorder *recorder)
{
	size_t columns = recorder->timeline.count;

	return columns <= MIN_OVERVIEW_COLUMNS ||
	       (columns <= MAX_OVERVIEW_COLUMNS &&
		recorder->requests / columns >= MIN_REQUESTS_PER_COLUMN);
}

/* This coarsens the recorder as it goes. */
static json_t *describe_levels(struct chart_recorder *recorder, const struct owners *owners,
			       int64_t end_ns, size_t bytes)
{
	struct timeline *timeline = &recorder->timeline;
	struct palette palette = { 0 };
	json_t *named = choose_palette(owners, &palette), *levels = json_array();

	merge_short_column(timeline, end_ns);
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

json_t *chart_describe(const struct chart_recorder *recorder, const struct owners *owners,
		       int64_t end_ns, size_t bytes)
{
	const struct timeline *timeline = &recorder->timeline;
	struct chart_recorder copy = *recorder;
	json_t *described;

	copy.timeline.cells = calloc(timeline->max_cells, timeline->cell_size);
	if (!copy.timeline.cells)
		return NULL;
	memcpy(copy.timeline.cells, timeline->cells, timeline->count * timeline->cell_size);
	described = describe_levels(&copy, owners, end_ns, bytes);
	chart_recorder_free(&copy);
	return described;
}
