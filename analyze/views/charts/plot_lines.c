/* Charts of series: stacked areas for what adds up, and lines on a log scale for times. */
#include <math.h>

#include "analyze/views/charts/plot.h"

#define HEIGHT 500
#define MIN_HEIGHT 8
#define MAX_SERIES REASON_COUNT

struct series {
	const char *key;
	const char *label;
	const char *colour; /* This is a class in page.css. */
	bool is_op;         /* The colour is also the name of the operation that it counts. */
	bool apart;         /* The series is a line of its own, even in a stacked chart. */
};

struct line_chart {
	const char *name;
	const char *title;
	const char *subtitle;
	enum value_type type; /* Durations go on a log scale, and all else is stacked. */
	struct series
		series[MAX_SERIES]; /* They go from the bottom up, and those apart are last. */
};

/* clang-format off */
static const struct line_chart line_charts[] = {
	[CHART_IOPS] = { "iops", "IOPS", "requests completed per second", TYPE_NUMBER,
		{ { "reads", "reads", "read", true }, { "writes", "writes", "write", true },
		  { "discards", "discards", "discard", true }, { "flushes", "flushes", "flush", true },
		  { "errors", "failed", "error", .apart = true } } },
	[CHART_THROUGHPUT] = { "throughput", "Throughput", "", TYPE_BYTES_PER_SECOND,
		{ { "read_bytes", "read", "read", true }, { "written_bytes", "written", "write", true } } },
	[CHART_TIMES] = { "times", "Queue against service time", "mean, log scale", TYPE_DURATION,
		{ { "service_ns", "service", "service" }, { "queue_ns", "queue", "queue" },
		  { "flush_ns", "flush", "flush" } } },
	[CHART_TOTAL_TIME] = { "times", "Total time", "mean, log scale", TYPE_DURATION,
		{ { "total_ns", "total", "total" } } },
	[CHART_DEPTH] = { "depth", "Depth", "mean number of requests", TYPE_NUMBER,
		{ { "in_device", "in the device", "service" }, { "waiting", "waiting", "queue" },
		  { "in_flight", "in flight", "total" } } },
	[CHART_SEEKS] = { "seeks", "Seeks",
		"requests per second that did not start where the last one ended", TYPE_NUMBER,
		{ { "seeks", "seeks", "total" } } },
};
/* clang-format on */

/* A drawing holds those of a chart's series that the level has. */
struct drawing {
	const struct series *series[MAX_SERIES];
	const json_t *values[MAX_SERIES];
	bool stacked[MAX_SERIES];
	size_t count;
	size_t columns;
};

static struct drawing gather(const struct plot *plot, const struct line_chart *chart)
{
	struct drawing drawing = { .columns = tree_integer(plot->level, "columns") };

	for (size_t i = 0; i < MAX_SERIES && chart->series[i].key; i++) {
		const json_t *values =
			tree_at(tree_at(plot->level, "series"), chart->series[i].key);

		if (!values)
			continue;
		drawing.series[drawing.count] = &chart->series[i];
		drawing.values[drawing.count] = values;
		drawing.stacked[drawing.count++] =
			chart->type != TYPE_DURATION && !chart->series[i].apart;
	}
	return drawing;
}

/* Returns 0 where a line has a gap. */
static double top_of(const struct drawing *drawing, size_t series, size_t column)
{
	double top = 0;

	for (size_t i = drawing->stacked[series] ? 0 : series; i <= series; i++)
		top += json_number_value(json_array_get(drawing->values[i], column));
	return top;
}

static struct axis fit_axis(const struct drawing *drawing, enum value_type type)
{
	double min = INFINITY, max = 0;

	for (size_t series = 0; series < drawing->count; series++) {
		for (size_t column = 0; column < drawing->columns; column++) {
			double top = top_of(drawing, series, column);

			min = top > 0 ? fmin(min, top) : min;
			max = fmax(max, top);
		}
	}
	return type == TYPE_DURATION ? axis_log(min, max) : axis_linear(max, type);
}

/* Any value above 0 is drawn at least a pixel high. */
static int y_of(const struct axis *axis, double value)
{
	return value > 0
		       ? HEIGHT - (int)fmax(round(HEIGHT * axis_position(axis, value)), MIN_HEIGHT)
		       : HEIGHT;
}

/* A value holds for its whole column, so this draws steps. The last one runs to the edge. */
static void draw_series(struct document *doc, const struct drawing *drawing, size_t series,
			const struct axis *axis)
{
	bool filled = drawing->stacked[series];
	int pen_y = HEIGHT;

	markup(doc, "<path class=\"%s %s\" d=\"M0 %d", filled ? "fill" : "line",
	       drawing->series[series]->colour, HEIGHT);
	for (size_t column = 0; column < drawing->columns; column++) {
		int y = y_of(axis, top_of(drawing, series, column));

		if (y == pen_y)
			continue;
		if (!filled && pen_y == HEIGHT)
			markup(doc, "M%zu %d", column, y);
		else if (!filled && y == HEIGHT)
			markup(doc, "H%zu", column);
		else
			markup(doc, "H%zuV%d", column, y);
		pen_y = y;
	}
	if (pen_y != HEIGHT)
		markup(doc, "H%zuV%d", drawing->columns + 1, HEIGHT);
	markup(doc, "\"/>");
}

/* The key carries the values that the script shows under the pointer. */
static void draw_key(struct document *doc, const struct drawing *drawing, size_t series,
		     enum value_type type)
{
	const char *colour = drawing->series[series]->colour,
		   *label = drawing->series[series]->label;
	bool is_op = drawing->series[series]->is_op;
	const json_t *value;
	size_t column;

	markup(doc, "<span class=\"key %s\" data-op=\"%s\" data-unit=\"%s\" data-values=\"", colour,
	       is_op ? colour : "", type_unit(type));
	json_array_foreach(drawing->values[series], column, value) {
		double number = json_number_value(value);

		if (json_is_number(value))
			markup(doc, "%.*g", number >= 1000 && number < 1e7 ? 7 : 4,
			       number >= 1000 ? round(number) : number);
		markup(doc, ",");
	}
	markup(doc, "\">%s", is_op ? "" : label);
	if (is_op)
		markup_filter(doc, "op", colour, label);
	markup(doc, "</span>");
}

static void draw_chart(const struct plot *plot, const struct line_chart *chart)
{
	struct drawing drawing = gather(plot, chart);
	struct axis axis;

	if (!drawing.count)
		return;
	axis = fit_axis(&drawing, chart->type);
	plot_begin(plot, chart->name, chart->title, chart->subtitle);
	for (size_t i = 0; i < drawing.count; i++)
		draw_key(plot->doc, &drawing, i, chart->type);
	plot_begin_marks(plot, &axis, chart->title, HEIGHT);
	for (size_t i = drawing.count; i-- > 0;)
		if (drawing.stacked[i])
			draw_series(plot->doc, &drawing, i, &axis);
	for (size_t i = 0; i < drawing.count; i++)
		if (!drawing.stacked[i])
			draw_series(plot->doc, &drawing, i, &axis);
	plot_end(plot);
}

void plot_lines(const struct plot *plot, enum line_chart_id id)
{
	draw_chart(plot, &line_charts[id]);
}

void plot_blocked(const struct plot *plot)
{
	const json_t *party;
	size_t place;

	json_array_foreach(tree_at(plot->level, "parties"), place, party) {
		struct line_chart chart = { "blocked", json_string_value(party) ?: "All others",
					    "mean number of threads blocked", TYPE_NUMBER };
		struct label keys[REASON_COUNT];

		for (int reason = 0; reason < REASON_COUNT; reason++) {
			keys[reason] = blocked_series_key(place, reason);
			chart.series[reason] =
				(struct series){ keys[reason].text, reason_names[reason],
						 reason_names[reason] };
		}
		draw_chart(plot, &chart);
	}
}
