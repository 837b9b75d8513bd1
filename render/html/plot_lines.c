/* Charts of series: stacked areas for what adds up, and lines on a log scale for times. */
#include <math.h>
#include <string.h>

#include "analyze/stats/json.h"
#include "render/html/plot.h"

#define HEIGHT 500
#define MIN_HEIGHT 8
#define MAX_SERIES 5

struct series {
	const char *key;
	const char *label;
	const char *colour; /* a class in page.css */
	bool apart;         /* a line of its own, in a stacked chart */
};

struct line_chart {
	const char *name;
	const char *title;
	const char *subtitle;
	const char *unit;                 /* durations go on a log scale; the rest is stacked */
	struct series series[MAX_SERIES]; /* from the bottom up; those apart come last */
};

/* The series that the level has. */
struct drawing {
	const struct series *series[MAX_SERIES];
	const json_t *values[MAX_SERIES];
	bool stacked[MAX_SERIES];
	size_t count;
	size_t columns;
};

static struct drawing gather(const struct plot *plot, const struct line_chart *chart)
{
	struct drawing drawing = { .columns = json_integer_at(plot->level, "columns") };

	for (size_t i = 0; i < MAX_SERIES && chart->series[i].key; i++) {
		const json_t *values =
			json_at(json_at(plot->level, "series"), chart->series[i].key);

		if (!values)
			continue;
		drawing.series[drawing.count] = &chart->series[i];
		drawing.values[drawing.count] = values;
		drawing.stacked[drawing.count++] =
			strcmp(chart->unit, "ns") != 0 && !chart->series[i].apart;
	}
	return drawing;
}

/* 0 where a line has a gap. */
static double top_of(const struct drawing *drawing, size_t series, size_t column)
{
	double top = 0;

	for (size_t i = drawing->stacked[series] ? 0 : series; i <= series; i++)
		top += json_number_value(json_array_get(drawing->values[i], column));
	return top;
}

static struct axis fit_axis(const struct drawing *drawing, const char *unit)
{
	double least = INFINITY, most = 0;

	for (size_t series = 0; series < drawing->count; series++) {
		for (size_t column = 0; column < drawing->columns; column++) {
			double top = top_of(drawing, series, column);

			least = top > 0 ? fmin(least, top) : least;
			most = fmax(most, top);
		}
	}
	return !strcmp(unit, "ns") ? axis_log(least, most) : axis_linear(most, unit);
}

/* Anything at all stands a pixel above nothing. */
static int y_of(const struct axis *axis, double value)
{
	return value > 0
		       ? HEIGHT - (int)fmax(round(HEIGHT * axis_position(axis, value)), MIN_HEIGHT)
		       : HEIGHT;
}

/* In steps, since a value holds for its whole column. The last runs on to the edge. */
static void draw_series(struct output *output, const struct drawing *drawing, size_t series,
			const struct axis *axis)
{
	bool filled = drawing->stacked[series];
	int pen_y = HEIGHT;

	markup(output, "<path class=\"%s %s\" d=\"M0 %d", filled ? "fill" : "line",
	       drawing->series[series]->colour, HEIGHT);
	for (size_t column = 0; column < drawing->columns; column++) {
		int y = y_of(axis, top_of(drawing, series, column));

		if (y == pen_y)
			continue;
		if (!filled && pen_y == HEIGHT)
			markup(output, "M%zu %d", column, y);
		else if (!filled && y == HEIGHT)
			markup(output, "H%zu", column);
		else
			markup(output, "H%zuV%d", column, y);
		pen_y = y;
	}
	if (pen_y != HEIGHT)
		markup(output, "H%zuV%d", drawing->columns + 1, HEIGHT);
	markup(output, "\"/>");
}

/* The key carries the values that page.js shows under the pointer. */
static void draw_key(struct output *output, const struct drawing *drawing, size_t series,
		     const char *unit)
{
	const json_t *value;
	size_t column;

	markup(output, "<span class=\"key %s\" data-unit=\"%s\" data-values=\"",
	       drawing->series[series]->colour, unit);
	json_array_foreach(drawing->values[series], column, value) {
		double number = json_number_value(value);

		if (json_is_number(value))
			markup(output, "%.*g", number >= 1000 && number < 1e7 ? 7 : 4,
			       number >= 1000 ? round(number) : number);
		markup(output, ",");
	}
	markup(output, "\">%s</span>", drawing->series[series]->label);
}

static void draw_chart(const struct plot *plot, const struct line_chart *chart)
{
	struct drawing drawing = gather(plot, chart);
	struct axis axis;

	if (!drawing.count)
		return;
	axis = fit_axis(&drawing, chart->unit);
	plot_begin(plot, chart->name, chart->title, chart->subtitle);
	for (size_t i = 0; i < drawing.count; i++)
		draw_key(plot->output, &drawing, i, chart->unit);
	plot_begin_marks(plot, &axis, chart->title, HEIGHT);
	for (size_t i = drawing.count; i-- > 0;)
		if (drawing.stacked[i])
			draw_series(plot->output, &drawing, i, &axis);
	for (size_t i = 0; i < drawing.count; i++)
		if (!drawing.stacked[i])
			draw_series(plot->output, &drawing, i, &axis);
	plot_end(plot);
}

void plot_iops(const struct plot *plot)
{
	static const struct line_chart chart = {
		"iops",
		"IOPS",
		"requests completed per second",
		"number",
		{
			{ "reads", "reads", "read" },
			{ "writes", "writes", "write" },
			{ "discards", "discards", "discard" },
			{ "flushes", "flushes", "flush" },
			{ "errors", "failed", "error", .apart = true },
		},
	};

	draw_chart(plot, &chart);
}

void plot_throughput(const struct plot *plot)
{
	static const struct line_chart chart = {
		"throughput",
		"Throughput",
		"",
		"bytes_per_second",
		{
			{ "read_bytes", "read", "read" },
			{ "written_bytes", "written", "write" },
		},
	};

	draw_chart(plot, &chart);
}

void plot_times(const struct plot *plot)
{
	static const struct line_chart chart = {
		"times",
		"Queue against service time",
		"mean, log scale",
		"ns",
		{
			{ "service_ns", "service", "service" },
			{ "queue_ns", "queue", "queue" },
			{ "flush_ns", "flush", "flush" },
		},
	};
	static const struct line_chart undivided = {
		"times",
		"Total time",
		"mean, log scale",
		"ns",
		{ { "total_ns", "total", "total" } },
	};

	draw_chart(plot, json_at(plot->level, "series.total_ns") ? &undivided : &chart);
}

void plot_depth(const struct plot *plot)
{
	static const struct line_chart chart = {
		"depth",
		"Depth",
		"mean number of requests",
		"number",
		{
			{ "in_device", "in the device", "service" },
			{ "waiting", "waiting", "queue" },
			{ "in_flight", "in flight", "total" },
		},
	};

	draw_chart(plot, &chart);
}

void plot_seeks(const struct plot *plot)
{
	static const struct line_chart chart = {
		"seeks",
		"Seeks",
		"requests per second that did not start where the last one ended",
		"number",
		{
			{ "seeks", "seeks", "total" },
		},
	};

	draw_chart(plot, &chart);
}
