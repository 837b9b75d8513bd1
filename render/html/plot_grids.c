/* Charts of squares: the latency heat map and the map of sectors. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyze/stats/json.h"
#include "render/html/plot.h"

#define HEAT_SHADES 7
#define NO_SHADE (-1)
/* A lone request must show, however many rows the map has. */
#define MIN_MARK_SHARE 0.014

struct grid {
	const json_t *columns;
	size_t rows;
	double most;
	/* Rows beyond either end, SIZE_MAX too, have NO_SHADE. */
	int (*shade_at)(const struct grid *grid, const json_t *column, size_t row);
};

/* How many rows a mark may grow from `row` in the direction `step`. It covers no other. */
static int room_from(const struct grid *grid, const json_t *column, size_t row, int step)
{
	int wanted = (int)(grid->rows * MIN_MARK_SHARE + 1) / 2, room = 0;

	while (room < wanted && grid->shade_at(grid, column, row + room * step) == NO_SHADE)
		room++;
	return room;
}

/* The "d" of a path: a vertical stroke for each run of squares of that shade. */
static void draw_shade(struct output *output, const struct grid *grid, int shade)
{
	const json_t *column;
	size_t x;

	json_array_foreach(grid->columns, x, column) {
		int pen = 0;

		for (size_t row = 0, end; row < grid->rows; row = end + 1) {
			int from;

			for (end = row; grid->shade_at(grid, column, end) == shade;)
				end++;
			if (end == row)
				continue;
			from = (int)row - room_from(grid, column, row - 1, -1);
			if (pen)
				markup(output, "m0 %d", from - pen);
			else
				markup(output, "M%zu.5 %d", x, from);
			pen = (int)end + room_from(grid, column, end, 1);
			markup(output, "v%d", pen - from);
		}
	}
}

/* Rows run upwards. */
static void begin_grid(struct output *output, const struct grid *grid)
{
	markup(output, "<g class=\"grid\" transform=\"matrix(1 0 0 -1 0 %zu)\"", grid->rows);
}

static int heat_shade(const struct grid *grid, const json_t *column, size_t row)
{
	double count = json_number_value(json_array_get(column, row));

	if (count < 1)
		return NO_SHADE;
	return (int)lround((HEAT_SHADES - 1) * log(count) / log(fmax(grid->most, 2)));
}

/* For page.js: columns end with a semicolon and counts with a comma, and 0 is left out. */
static void put_counts(struct output *output, const struct grid *grid)
{
	const json_t *column, *count;
	size_t x, row;

	json_array_foreach(grid->columns, x, column) {
		json_array_foreach(column, row, count) {
			if (json_integer_value(count))
				markup(output, "%.0f", json_number_value(count));
			markup(output, ",");
		}
		markup(output, ";");
	}
}

void plot_heat(const struct plot *plot)
{
	const json_t *heat = json_at(plot->level, "heat");
	struct axis axis = { AXIS_LOG, "ns", json_number_at(heat, "from_ns"),
			     json_number_at(heat, "to_ns") };
	struct grid grid = { json_at(heat, "counts"), json_integer_at(heat, "rows"),
			     json_number_at(heat, "most"), heat_shade };
	struct output *output = plot->output;

	if (!heat)
		return;
	plot_begin(plot, "heat", "Latency", "requests by total time, as they completed");
	markup(output, "<span class=\"ramp\">1");
	for (int shade = 0; shade < HEAT_SHADES; shade++)
		markup(output, "<span class=\"heat%d\"></span>", shade);
	markup(output, "%s</span>", format_figure("number", fmax(grid.most, 2)).text);
	plot_begin_marks(plot, &axis, "Latency", grid.rows);
	begin_grid(output, &grid);
	markup(output, " data-counts=\"");
	put_counts(output, &grid);
	markup(output, "\">");
	for (int shade = 0; shade < HEAT_SHADES; shade++) {
		markup(output, "<path class=\"heat%d\" d=\"", shade);
		draw_shade(output, &grid, shade);
		markup(output, "\"/>");
	}
	markup(output, "</g>");
	plot_end(plot);
}

static int place_shade(const struct grid *grid, const json_t *column, size_t row)
{
	(void)grid;
	if (row >= json_string_length(column) || json_string_value(column)[row] == ' ')
		return NO_SHADE;
	return json_string_value(column)[row];
}

static bool grid_has(const struct grid *grid, char owner)
{
	const json_t *column;
	size_t x;

	json_array_foreach(grid->columns, x, column)
		if (strchr(json_string_value(column), owner))
			return true;
	return false;
}

/* The busiest reader and writer have the colours of reads and writes in the other charts. */
static struct label owner_colour(const json_t *owners, size_t index)
{
	const char *op = json_string_at(json_array_get(owners, index), "op");
	bool takes_op = strcmp(op, "discard") != 0;
	struct label colour;

	for (size_t i = 0; i < index; i++)
		takes_op &= strcmp(op, json_string_at(json_array_get(owners, i), "op")) != 0;
	if (takes_op)
		snprintf(colour.text, sizeof(colour.text), "%s", op);
	else
		snprintf(colour.text, sizeof(colour.text), "owner%zu", index);
	return colour;
}

static void draw_owner_keys(struct output *output, const struct grid *grid, const json_t *owners)
{
	const json_t *owner;
	size_t index;

	json_array_foreach(owners, index, owner) {
		const char *process = json_string_at(owner, "process");

		if (grid_has(grid, (char)('0' + index)))
			markup(output, "<span class=\"key %s\">%s %ss</span>",
			       owner_colour(owners, index).text, process ? process : "unknown",
			       json_string_at(owner, "op"));
	}
	if (grid_has(grid, '+'))
		markup(output, "<span class=\"key others\">others</span>");
}

void plot_places(const struct plot *plot)
{
	const json_t *places = json_at(plot->level, "places");
	const json_t *owners = json_at(plot->device, "charts.owners");
	struct axis axis = { AXIS_OFFSET, "sectors", json_number_at(places, "from_sector"),
			     json_number_at(places, "to_sector") };
	struct grid grid = { json_at(places, "owners"), json_integer_at(places, "rows"),
			     .shade_at = place_shade };
	struct output *output = plot->output;

	if (!places)
		return;
	plot_begin(plot, "places", "Sectors", "offset on the device, by process");
	draw_owner_keys(output, &grid, owners);
	plot_begin_marks(plot, &axis, "Sectors", grid.rows);
	begin_grid(output, &grid);
	markup(output, "><path class=\"others\" d=\"");
	draw_shade(output, &grid, '+');
	/* The busiest first, so that it hides no other. */
	for (size_t i = 0; i < json_array_size(owners); i++) {
		markup(output, "\"/><path class=\"%s\" d=\"", owner_colour(owners, i).text);
		draw_shade(output, &grid, '0' + (int)i);
	}
	markup(output, "\"/></g>");
	plot_end(plot);
}
