#include "render/html/axis.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_TIME_TICKS 10
#define MAX_OFFSET_TICKS 6
#define MIN_LOG_RATIO 30

/* The least of `steps` times a power of ten that reaches `value`. The steps end with 10. */
static double round_up(double value, const double *steps)
{
	double decade = pow(10, floor(log10(value)));

	while (*steps < 10 && *steps * decade < value)
		steps++;
	return *steps * decade;
}

struct axis axis_linear(double most, const char *unit)
{
	static const double steps[] = { 1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10 };
	double scale = 1;

	while (!strcmp(unit, "bytes_per_second") && most > 1000 * scale)
		scale *= 1024;
	/* Half of 1.6 MiB would be labelled 819 KiB. */
	if (scale > 1 && most > scale)
		most = fmax(most, 2 * scale);
	return (struct axis){ AXIS_LINEAR, unit, 0,
			      most > 0 ? round_up(most / scale, steps) * scale : 1 };
}

struct axis axis_log(double least, double most)
{
	double margin = fmax(1.5, sqrt(MIN_LOG_RATIO * least / most));

	return (struct axis){ AXIS_LOG, "ns", least / margin, most * margin };
}

double axis_position(const struct axis *axis, double value)
{
	double position = axis->kind == AXIS_LOG
				  ? log(value / axis->low) / log(axis->high / axis->low)
				  : (value - axis->low) / (axis->high - axis->low);

	return fmin(fmax(position, 0), 1);
}

struct label axis_label(const char *unit, double value)
{
	struct label label = format_figure(unit, value);
	char *point = strchr(label.text, '.'), *rest, *end;

	if (!point)
		return label;
	rest = point + 1 + strspn(point + 1, "0123456789");
	for (end = rest; end[-1] == '0';)
		end--;
	memmove(end - 1 == point ? point : end, rest, strlen(rest) + 1);
	return label;
}

static void draw_tick(struct output *output, const struct axis *axis, double value,
		      const char *label)
{
	if (value >= axis->low && value <= axis->high)
		markup(output, "<div class=\"y\" style=\"bottom:%.2f%%\"><span>%s</span></div>",
		       100 * axis_position(axis, value), label);
}

static void draw_log(struct output *output, const struct axis *axis)
{
	int first = (int)floor(log10(axis->low)), last = (int)floor(log10(axis->high));
	double decades = log10(axis->high / axis->low);

	for (int power = first; power <= last; power++) {
		double value = pow(10, power);

		if (decades < 7 || power % 2)
			draw_tick(output, axis, value, axis_label(axis->unit, value).text);
		if (decades < 2.5)
			draw_tick(output, axis, 3 * value, axis_label(axis->unit, 3 * value).text);
	}
}

/* Three figures would not tell apart the rows of a small file far into a large disk. */
static void draw_offsets(struct output *output, const struct axis *axis)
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
		draw_tick(output, axis, sector, label.text);
	}
}

void axis_draw(struct output *output, const struct axis *axis)
{
	if (axis->kind == AXIS_LOG) {
		draw_log(output, axis);
	} else if (axis->kind == AXIS_OFFSET) {
		draw_offsets(output, axis);
	} else {
		draw_tick(output, axis, 0, "0");
		draw_tick(output, axis, axis->high / 2,
			  axis_label(axis->unit, axis->high / 2).text);
		draw_tick(output, axis, axis->high, axis_label(axis->unit, axis->high).text);
	}
}

void axis_draw_time(struct output *output, double start_ns, double end_ns, const json_t *clock)
{
	static const double steps[] = { 1, 2, 5, 10 };
	double step_ns = round_up(fmax(end_ns - start_ns, MAX_TIME_TICKS) / MAX_TIME_TICKS, steps);
	int decimals = (int)fmax(0, 9 - floor(log10(step_ns * 1.01)));

	markup(output, "<div class=\"ticks%s\">", clock ? " clock" : "");
	for (int i = 0; i <= MAX_TIME_TICKS; i++) {
		double tick_ns = (ceil(start_ns / step_ns) + i) * step_ns;

		if (tick_ns > end_ns)
			break;
		markup(output, "<span style=\"left:%.2f%%\">",
		       100 * (tick_ns - start_ns) / (end_ns - start_ns));
		if (clock)
			markup(output, "%s</span>",
			       format_moment(clock, fmin(tick_ns, 0x1p62)).text);
		else
			markup(output, "%.*f s</span>", decimals, tick_ns / NS_PER_S);
	}
	markup(output, "</div>");
}
