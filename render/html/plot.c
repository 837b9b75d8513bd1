#include "render/html/plot.h"

#include <math.h>

#include "analyze/stats/json.h"

/* A window longer than this share of the trace would shade everything and single out nothing. */
#define WIDEST_BAND 0.8

bool plot_shows_finding(const struct plot *plot, const json_t *finding)
{
	const json_t *label = json_at(plot->device, "device"), *other;
	size_t index;

	json_array_foreach(json_at(finding, "other_devices"), index, other)
		if (json_equal(other, label))
			return true;
	return json_equal(json_at(finding, "device"), label);
}

static double share_at(const struct plot *plot, const json_t *finding, const char *key)
{
	double share =
		(json_number_at(finding, key) - plot->start_ns) / (plot->end_ns - plot->start_ns);

	return fmin(fmax(share, 0), 1);
}

void plot_place(const struct plot *plot, const json_t *window)
{
	markup(plot->output, " style=\"--from:%.8f;--to:%.8f\"", share_at(plot, window, "start_ns"),
	       share_at(plot, window, "end_ns"));
}

static void draw_bands(const struct plot *plot)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(plot->findings, index, finding) {
		if (index >= PLOT_MAX_FINDINGS || !plot_shows_finding(plot, finding) ||
		    share_at(plot, finding, "end_ns") - share_at(plot, finding, "start_ns") >
			    WIDEST_BAND)
			continue;
		markup(plot->output, "<div class=\"band\" data-severity=\"%s\"",
		       json_string_at(finding, "severity"));
		plot_place(plot, finding);
		markup(plot->output, "></div>");
	}
}

void plot_begin(const struct plot *plot, const char *name, const char *title, const char *subtitle)
{
	markup(plot->output, "<figure class=\"chart %s\"><figcaption><b>%s</b><i>%s</i>", name,
	       title, subtitle);
}

void plot_begin_marks(const struct plot *plot, const struct axis *axis, const char *title,
		      size_t height)
{
	double columns = (plot->end_ns - plot->start_ns) / json_number_at(plot->level, "width_ns");

	markup(plot->output, "</figcaption><div class=\"plot\">");
	axis_draw(plot->output, axis);
	markup(plot->output, "<div class=\"area\" data-low=\"%.0f\" data-high=\"%.0f\">", axis->low,
	       axis->high);
	draw_bands(plot);
	markup(plot->output,
	       "<svg role=\"img\" aria-label=\"%s over time\" viewBox=\"0 0 %.7g %zu\" "
	       "preserveAspectRatio=\"none\">",
	       title, columns, height);
}

void plot_end(const struct plot *plot)
{
	markup(plot->output, "</svg></div></div>");
	axis_draw_time(plot->output, plot->start_ns, plot->end_ns, NULL);
	markup(plot->output, "</figure>\n");
}
