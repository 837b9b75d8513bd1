#include "render/chart.h"

#include <stdio.h>
#include <string.h>

#define MAX_OFFSET_TICKS 6
#define MIN_LOG_RATIO 30
#define MIN_OCTAVES 8
#define MAX_OCTAVES 32
#define MAX_HISTOGRAM_TICKS 6
/* The tail is what a reader looks for, so a rare bucket must still show. */
#define MIN_BAR_PERCENT 2
#define BAR_GAP 0.06

double round_to_step(double value, const double *steps)
{
	double decade = pow(10, floor(log10(value)));

	while (*steps < 10 && *steps * decade < value)
		steps++;
	return *steps * decade;
}

struct axis axis_linear(double max, enum value_type type)
{
	static const double steps[] = { 1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10 };
	double scale = 1;

	while (type == TYPE_BYTES_PER_SECOND && max > 1000 * scale)
		scale *= 1024;
	/* Half of 1.6 MiB would be labelled 819 KiB. */
	if (scale > 1 && max > scale)
		max = fmax(max, 2 * scale);
	return (struct axis){ AXIS_LINEAR, type, 0,
			      max > 0 ? round_to_step(max / scale, steps) * scale : 1 };
}

struct axis axis_log(double min, double max)
{
	double margin = fmax(1.5, sqrt(MIN_LOG_RATIO * min / max));

	return (struct axis){ AXIS_LOG, TYPE_DURATION, min / margin, max * margin };
}

double axis_position(const struct axis *axis, double value)
{
	double position = axis->kind == AXIS_LOG
				  ? log(value / axis->low) / log(axis->high / axis->low)
				  : (value - axis->low) / (axis->high - axis->low);

	return fmin(fmax(position, 0), 1);
}

/* Drops trailing zeros, to give "1 ms" in place of "1.00 ms". */
static struct label axis_label(enum value_type type, double value)
{
	struct label label = format_figure(type, value);
	char *point = strchr(label.text, '.'), *rest, *end;

	if (!point)
		return label;
	rest = point + 1 + strspn(point + 1, "0123456789");
	for (end = rest; end[-1] == '0';)
		end--;
	memmove(end - 1 == point ? point : end, rest, strlen(rest) + 1);
	return label;
}

static void draw_tick(struct document *doc, const struct axis *axis, double value,
		      const char *label)
{
	if (value >= axis->low && value <= axis->high)
		markup(doc, "<div class=\"y\" style=\"bottom:%.2f%%\"><span>%s</span></div>",
		       100 * axis_position(axis, value), label);
}

static void draw_log(struct document *doc, const struct axis *axis)
{
	int first = (int)floor(log10(axis->low)), last = (int)floor(log10(axis->high));
	double decades = log10(axis->high / axis->low);

	for (int power = first; power <= last; power++) {
		double value = pow(10, power);

		if (decades < 7 || power % 2)
			draw_tick(doc, axis, value, axis_label(axis->type, value).text);
		if (decades < 2.5)
			draw_tick(doc, axis, 3 * value, axis_label(axis->type, 3 * value).text);
	}
}

/* Three figures would not tell apart the rows of a small file far into a large disk. */
static void draw_offsets(struct document *doc, const struct axis *axis)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB" };
	double step = exp2(ceil(log2((axis->high - axis->low) / MAX_OFFSET_TICKS)));
	double unit_sectors = 2;
	size_t unit = 0;

	for (; unit + 1 < ARRAY_SIZE(units) && 4 * step >= 1024 * unit_sectors; unit++)
		unit_sectors *= 1024;
	for (int i = 0; i <= MAX_OFFSET_TICKS; i++) {
		double sector = (ceil(axis->low / step) + i) * step;
		struct label label;

		snprintf(label.text, sizeof(label.text), "%.10g %s", sector / unit_sectors,
			 units[unit]);
		draw_tick(doc, axis, sector, label.text);
	}
}

void axis_draw(struct document *doc, const struct axis *axis)
{
	if (axis->kind == AXIS_LOG) {
		draw_log(doc, axis);
	} else if (axis->kind == AXIS_OFFSET) {
		draw_offsets(doc, axis);
	} else {
		draw_tick(doc, axis, 0, "0");
		draw_tick(doc, axis, axis->high / 2, axis_label(axis->type, axis->high / 2).text);
		draw_tick(doc, axis, axis->high, axis_label(axis->type, axis->high).text);
	}
}

static int octave_of(const json_t *row)
{
	return ilogb(fmax(tree_find_number(row, "from"), 1));
}

void octave_range_cover(struct octave_range *range, const json_t *rows)
{
	const json_t *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		range->low = range->high ? MIN(range->low, octave_of(row)) : octave_of(row);
		range->high = MAX(range->high, octave_of(row) + 1);
	}
}

struct octave_counts {
	double counts[MAX_OCTAVES];
	double all;
	double max;
	bool has_less; /* The first count includes values below the range. */
};

static struct octave_counts count_octaves(const json_t *rows, struct octave_range range)
{
	struct octave_counts octaves = { 0 };
	const json_t *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		double *count = &octaves.counts[MAX(octave_of(row) - range.low, 0)];

		*count += tree_find_number(row, "count");
		octaves.all += tree_find_number(row, "count");
		octaves.max = fmax(octaves.max, *count);
		octaves.has_less |= tree_find_number(row, "from") < exp2(range.low);
	}
	return octaves;
}

struct histogram_chart {
	struct document *doc;
	enum value_type type;
	struct octave_range range;
	struct axis axis;
	double bar_width;
};

static void draw_bars(const struct histogram_chart *chart, const struct histogram_bars *bars,
		      size_t place)
{
	struct octave_counts octaves = count_octaves(bars->rows, chart->range);

	markup(chart->doc, "<g class=\"fill %s\" data-path=\"%s\">", bars->colour, bars->path);
	for (int i = 0; i < chart->range.high - chart->range.low; i++) {
		double share = octaves.counts[i] / octaves.all, from = exp2(chart->range.low + i);
		double height = fmax(100 * axis_position(&chart->axis, share), MIN_BAR_PERCENT);

		if (!octaves.counts[i])
			continue;
		markup(chart->doc,
		       "<rect x=\"%.2f\" y=\"%.1f\" width=\"%.2f\" height=\"%.1f\">"
		       "<title>%s to %s: %s (%s)</title></rect>",
		       i + BAR_GAP + place * chart->bar_width, 100 - height, chart->bar_width,
		       height, format_figure(chart->type, !i && octaves.has_less ? 0 : from).text,
		       format_figure(chart->type, 2 * from).text,
		       format_figure(TYPE_COUNT, octaves.counts[i]).text,
		       format_figure(TYPE_SHARE, share).text);
	}
	markup(chart->doc, "</g>");
}

/* Times are labelled at powers of ten. A size stands under its bar, as most are powers of two. */
static void draw_ticks(const struct histogram_chart *chart)
{
	bool is_time = chart->type == TYPE_DURATION;
	double stride = is_time ? log2(10) : 1, shift = is_time ? 0 : 0.5;
	int low = chart->range.low, high = chart->range.high;

	stride *= ceil((high - low) / stride / MAX_HISTOGRAM_TICKS);
	markup(chart->doc, "<div class=\"ticks\">");
	for (int i = (int)ceil(low / stride); i * stride + shift <= high; i++)
		markup(chart->doc, "<span style=\"left:%.1f%%\">%s</span>",
		       100 * (i * stride + shift - low) / (high - low),
		       axis_label(chart->type, exp2(i * stride)).text);
	markup(chart->doc, "</div>");
}

void markup_histogram(struct document *doc, const char *title, enum value_type type,
		      struct octave_range range, const struct histogram_bars *bars, size_t count)
{
	struct histogram_chart chart = { doc, type, .bar_width = (1 - 2 * BAR_GAP) / count };
	int margin = (MAX(MIN_OCTAVES - (range.high - range.low), 0) + 1) / 2;
	double tallest = 0;

	chart.range.high = range.high + margin;
	chart.range.low = MAX(range.low - margin, MAX(chart.range.high - MAX_OCTAVES, 0));
	for (size_t i = 0; i < count; i++) {
		struct octave_counts octaves = count_octaves(bars[i].rows, chart.range);

		tallest = octaves.all > 0 ? fmax(tallest, octaves.max / octaves.all) : tallest;
	}
	if (tallest <= 0)
		return;
	chart.axis = axis_linear(tallest, TYPE_SHARE);
	markup(doc,
	       "<figure class=\"chart histogram\" data-low=\"%d\" data-unit=\"%s\">"
	       "<figcaption><b>%s</b><i></i>",
	       chart.range.low, type_unit(type), title);
	for (size_t i = 0; i < count; i++)
		if (bars[i].label)
			markup(doc, "<span class=\"key %s\">%s</span>", bars[i].colour,
			       bars[i].label);
	markup(doc, "</figcaption><div class=\"plot\">");
	axis_draw(doc, &chart.axis);
	markup(doc,
	       "<svg role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %d 100\" "
	       "preserveAspectRatio=\"none\">",
	       title, chart.range.high - chart.range.low);
	for (size_t i = 0; i < count; i++)
		draw_bars(&chart, &bars[i], i);
	markup(doc, "</svg></div>");
	draw_ticks(&chart);
	markup(doc, "</figure>\n");
}
