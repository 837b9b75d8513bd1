#include "render/html/histogram.h"

#include <math.h>
#include <string.h>

#include "render/html/axis.h"

#define MIN_OCTAVES 8
#define MAX_OCTAVES 32
#define MAX_TICKS 6
/* The tail is what a reader looks for, so a rare bucket must still show. */
#define MIN_BAR_PERCENT 2
#define GAP 0.06

static int octave_of(const json_t *row)
{
	return ilogb(fmax(json_number_at(row, "from"), 1));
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

struct tally {
	double counts[MAX_OCTAVES];
	double all;
	double most;
	bool has_less; /* the first count takes in values below the range */
};

static struct tally tally_of(const json_t *rows, struct octave_range range)
{
	struct tally tally = { 0 };
	const json_t *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		double *count = &tally.counts[MAX(octave_of(row) - range.low, 0)];

		*count += json_number_at(row, "count");
		tally.all += json_number_at(row, "count");
		tally.most = fmax(tally.most, *count);
		tally.has_less |= json_number_at(row, "from") < exp2(range.low);
	}
	return tally;
}

struct chart {
	struct output *output;
	const char *unit;
	struct octave_range range;
	struct axis axis;
	double bar_width;
};

static void draw_bars(const struct chart *chart, const struct histogram_bars *bars, size_t place)
{
	struct tally tally = tally_of(bars->rows, chart->range);

	for (int i = 0; i < chart->range.high - chart->range.low; i++) {
		double share = tally.counts[i] / tally.all, from = exp2(chart->range.low + i);
		double height = fmax(100 * axis_position(&chart->axis, share), MIN_BAR_PERCENT);

		if (!tally.counts[i])
			continue;
		markup(chart->output,
		       "<rect class=\"fill %s\" x=\"%.2f\" y=\"%.1f\" width=\"%.2f\" "
		       "height=\"%.1f\">"
		       "<title>%s to %s: %s (%s)</title></rect>",
		       bars->colour, i + GAP + place * chart->bar_width, 100 - height,
		       chart->bar_width, height,
		       format_figure(chart->unit, !i && tally.has_less ? 0 : from).text,
		       format_figure(chart->unit, 2 * from).text,
		       format_figure("count", tally.counts[i]).text,
		       format_figure("share", share).text);
	}
}

/* Times are labelled at powers of ten. A size stands under its bar, as most are powers of two. */
static void draw_ticks(const struct chart *chart)
{
	bool is_time = !strcmp(chart->unit, "ns");
	double stride = is_time ? log2(10) : 1, shift = is_time ? 0 : 0.5;
	int low = chart->range.low, high = chart->range.high;

	stride *= ceil((high - low) / stride / MAX_TICKS);
	markup(chart->output, "<div class=\"ticks\">");
	for (int i = (int)ceil(low / stride); i * stride + shift <= high; i++)
		markup(chart->output, "<span style=\"left:%.1f%%\">%s</span>",
		       100 * (i * stride + shift - low) / (high - low),
		       axis_label(chart->unit, exp2(i * stride)).text);
	markup(chart->output, "</div>");
}

void html_histogram(struct output *output, const char *title, const char *unit,
		    struct octave_range range, const struct histogram_bars *bars, size_t count)
{
	struct chart chart = { output, unit, .bar_width = (1 - 2 * GAP) / count };
	int margin = (MAX(MIN_OCTAVES - (range.high - range.low), 0) + 1) / 2;
	double tallest = 0;

	chart.range.high = range.high + margin;
	chart.range.low = MAX(range.low - margin, MAX(chart.range.high - MAX_OCTAVES, 0));
	for (size_t i = 0; i < count; i++) {
		struct tally tally = tally_of(bars[i].rows, chart.range);

		tallest = tally.all > 0 ? fmax(tallest, tally.most / tally.all) : tallest;
	}
	if (tallest <= 0)
		return;
	chart.axis = axis_linear(tallest, "share");
	markup(output, "<figure class=\"chart histogram\"><figcaption><b>%s</b><i></i>", title);
	for (size_t i = 0; i < count; i++)
		if (bars[i].label)
			markup(output, "<span class=\"key %s\">%s</span>", bars[i].colour,
			       bars[i].label);
	markup(output, "</figcaption><div class=\"plot\">");
	axis_draw(output, &chart.axis);
	markup(output,
	       "<svg role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %d 100\" "
	       "preserveAspectRatio=\"none\">",
	       title, chart.range.high - chart.range.low);
	for (size_t i = 0; i < count; i++)
		draw_bars(&chart, &bars[i], i);
	markup(output, "</svg></div>");
	draw_ticks(&chart);
	markup(output, "</figure>\n");
}
