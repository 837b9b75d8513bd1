/* Charts of squares: the latency heat map and the map of sectors. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyze/views/charts/plot.h"

#define HEAT_SHADES 7
#define NO_SHADE (-1)
/* A lone request must show, however many rows the map has. */
#define MIN_MARK_SHARE 0.014

struct grid {
	const json_t *columns;
	size_t rows;
	double max;
	/* Rows beyond either end, SIZE_MAX too, have NO_SHADE. */
	int (*shade_at)(const struct grid *grid, const json_t *column, size_t row);
};

/* Returns how many rows a mark may grow from `row` towards `step` without covering another. */
static int room_from(const struct grid *grid, const json_t *column, size_t row, int step)
{
	int wanted = (int)(grid->rows * MIN_MARK_SHARE + 1) / 2, room = 0;

	while (room < wanted && grid->shade_at(grid, column, row + room * step) == NO_SHADE)
		room++;
	return room;
}

/* Writes the "d" of a path, with a vertical stroke for each run of squares of that shade. */
static void draw_shade(struct document *doc, const struct grid *grid, int shade)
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
				markup(doc, "m0 %d", from - pen);
			else
				markup(doc, "M%zu.5 %d", x, from);
			pen = (int)end + room_from(grid, column, end, 1);
			markup(doc, "v%d", pen - from);
		}
	}
}

/* Rows run upwards. */
static void begin_grid(struct document *doc, const struct grid *grid)
{
	markup(doc, "<g class=\"grid\" transform=\"matrix(1 0 0 -1 0 %zu)\"", grid->rows);
}

static int heat_shade(const struct grid *grid, const json_t *column, size_t row)
{
	double count = json_number_value(json_array_get(column, row));

	if (count < 1)
		return NO_SHADE;
	return (int)lround((HEAT_SHADES - 1) * log(count) / log(fmax(grid->max, 2)));
}

/* The script reads these. A column ends with a semicolon, a count with a comma, and 0 is omitted.
 */
static void put_counts(struct document *doc, const struct grid *grid)
{
	const json_t *column, *count;
	size_t x, row;

	json_array_foreach(grid->columns, x, column) {
		json_array_foreach(column, row, count) {
			if (json_integer_value(count))
				markup(doc, "%.0f", json_number_value(count));
			markup(doc, ",");
		}
		markup(doc, ";");
	}
}

void plot_heat(const struct plot *plot)
{
	const json_t *heat = tree_at(plot->level, "heat");
	struct axis axis = { AXIS_LOG, TYPE_DURATION, tree_number(heat, "from_ns"),
			     tree_number(heat, "to_ns") };
	struct grid grid = { tree_at(heat, "counts"), tree_integer(heat, "rows"),
			     tree_number(heat, "max"), heat_shade };
	struct document *doc = plot->doc;

	if (!heat)
		return;
	plot_begin(plot, "heat", "Latency", "requests by total time, as they completed");
	markup(doc, "<span class=\"ramp\">1");
	for (int shade = 0; shade < HEAT_SHADES; shade++)
		markup(doc, "<span class=\"heat%d\"></span>", shade);
	markup(doc, "%s</span>", format_figure(TYPE_NUMBER, fmax(grid.max, 2)).text);
	plot_begin_marks(plot, &axis, "Latency", grid.rows);
	begin_grid(doc, &grid);
	markup(doc, " data-counts=\"");
	put_counts(doc, &grid);
	markup(doc, "\">");
	for (int shade = 0; shade < HEAT_SHADES; shade++) {
		markup(doc, "<path class=\"heat%d\" d=\"", shade);
		draw_shade(doc, &grid, shade);
		markup(doc, "\"/>");
	}
	markup(doc, "</g>");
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

/* The busiest owner of each operation has that operation's colour, and no other owner has. */
static struct label owner_colour(const json_t *owners, size_t index)
{
	const char *op = tree_string(json_array_get(owners, index), "op");
	bool takes_op = true;
	struct label colour;

	for (size_t i = 0; i < index; i++)
		takes_op &= strcmp(op, tree_string(json_array_get(owners, i), "op")) != 0;
	if (takes_op)
		snprintf(colour.text, sizeof(colour.text), "%s", op);
	else
		snprintf(colour.text, sizeof(colour.text), "owner%zu", index);
	return colour;
}

static void draw_owner_keys(struct document *doc, const struct grid *grid, const json_t *owners)
{
	const json_t *owner;
	size_t index;

	json_array_foreach(owners, index, owner) {
		const char *party = tree_string(owner, "process") ?: "(unknown)";
		const char *op = tree_string(owner, "op");

		if (!grid_has(grid, (char)('0' + index)))
			continue;
		markup(doc, "<span class=\"key %s\" data-party=\"%s\" data-op=\"%s\">",
		       owner_colour(owners, index).text, party, op);
		markup_filter(doc, "party", party, party);
		markup(doc, " %ss</span>", op);
	}
	if (grid_has(grid, '+'))
		markup(doc, "<span class=\"key others\">others</span>");
}

void plot_places(const struct plot *plot)
{
	const json_t *places = tree_at(plot->level, "places");
	const json_t *owners = tree_at(plot->device, "charts.owners");
	struct axis axis = { AXIS_OFFSET, TYPE_SECTORS, tree_number(places, "from_sector"),
			     tree_number(places, "to_sector") };
	struct grid grid = { tree_at(places, "owners"), tree_integer(places, "rows"),
			     .shade_at = place_shade };
	struct document *doc = plot->doc;

	if (!places)
		return;
	plot_begin(plot, "places", "Sectors", "offset on the device, by process");
	draw_owner_keys(doc, &grid, owners);
	plot_begin_marks(plot, &axis, "Sectors", grid.rows);
	begin_grid(doc, &grid);
	markup(doc, "><path class=\"others\" d=\"");
	draw_shade(doc, &grid, '+');
	/* The busiest owner is drawn first, so that it hides no other. */
	for (size_t i = 0; i < json_array_size(owners); i++) {
		markup(doc, "\"/><path class=\"%s\" d=\"", owner_colour(owners, i).text);
		draw_shade(doc, &grid, '0' + (int)i);
	}
	markup(doc, "\"/></g>");
	plot_end(plot);
}
