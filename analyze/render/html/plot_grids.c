/* Charts of squares: the latency heat map and the map of sectors. */
#include <math.h>
#include <string.h>

#include "analyze/render/html/plot.h"
#include "analyze/stats/json.h"

#define HEAT_SHADES 7
#define NO_SHADE (-1)
/* A lone request must show, however many rows the map has. */
#define LEAST_MARK_SHARE 0.014

struct grid {
	const json_t *columns;
	size_t rows;
	size_t extra_rows; /* added to the height of each mark */
	double most;
	int (*shade_at)(const struct grid *grid, const json_t *column, size_t row);
};

/* The "d" of a path: a vertical stroke for each run of squares of that shade. */
static void draw_shade(struct output *output, const struct grid *grid, int shade)
{
	const json_t *column;
	size_t x;

	json_array_foreach(grid->columns, x, column) {
		int pen = -1;

		for (size_t row = 0, end; row < grid->rows; row = end + 1) {
			for (end = row;
			     end < grid->rows && grid->shade_at(grid, column, end) == shade;)
				end++;
			if (end == row)
				continue;
			if (pen < 0)
				markup(output, "M%zu.5 %zu", x, row);
			else
				markup(output, "m0 %d", (int)row - pen);
			markup(output, "v%zu", end - row + grid->extra_rows);
			pen = (int)(end + grid->extra_rows);
		}
	}
}

/* Rows run upwards. */
static void begin_grid(struct output *output, const struct grid *grid)
{
	markup(output, "<g class=\"grid\" transform=\"matrix(1 0 0 -1 0 %.1f)\"",
	       grid->rows + grid->extra_rows / 2.0);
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
	struct grid grid = { json_at(heat, "counts"), json_integer_at(heat, "rows"), 0,
			     json_number_at(heat, "most"), heat_shade };
	struct output *output = plot->output;

	if (!heat)
		return;
	grid.extra_rows = (size_t)(grid.rows * LEAST_MARK_SHARE);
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
	return row < json_string_length(column) ? json_string_value(column)[row] : NO_SHADE;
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

static void draw_owner_keys(struct output *output, const struct grid *grid, const json_t *owners)
{
	const json_t *owner;
	size_t index;

	json_array_foreach(owners, index, owner) {
		const char *process = json_string_at(owner, "process");

		if (grid_has(grid, (char)('0' + index)))
			markup(output, "<span class=\"key owner%zu\">%s %ss</span>", index,
			       process ? process : "unknown", json_string_at(owner, "op"));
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
	grid.extra_rows = (size_t)(grid.rows * LEAST_MARK_SHARE);
	plot_begin(plot, "places", "Sectors", "offset on the device, by process");
	draw_owner_keys(output, &grid, owners);
	plot_begin_marks(plot, &axis, "Sectors", grid.rows);
	begin_grid(output, &grid);
	markup(output, "><path class=\"others\" d=\"");
	draw_shade(output, &grid, '+');
	/* The busiest first, so that it hides no other. */
	for (size_t i = 0; i < json_array_size(owners); i++) {
		markup(output, "\"/><path class=\"owner%zu\" d=\"", i);
		draw_shade(output, &grid, '0' + (int)i);
	}
	markup(output, "\"/></g>");
	plot_end(plot);
}
