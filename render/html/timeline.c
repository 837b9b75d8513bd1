#include "render/html/timeline.h"

#include <string.h>

#include "analyze/stats/json.h"
#include "analyze/views/report/reading.h"
#include "render/html/plot.h"

#define MAX_EPISODES 20

static void (*const charts[])(const struct plot *plot) = {
	plot_iops, plot_throughput, plot_heat, plot_times, plot_depth, plot_places, plot_seeks,
};

static bool is_own_finding(const json_t *device, const json_t *finding)
{
	return json_equal(json_at(finding, "device"), json_at(device, "device"));
}

bool html_timeline_marks(const json_t *report, size_t finding_index)
{
	const json_t *finding = json_array_get(json_at(report, "findings"), finding_index), *device;
	size_t index;

	json_array_foreach(json_at(report, "devices"), index, device)
		if (json_at(device, "charts") && is_own_finding(device, finding))
			return finding_index < PLOT_MAX_FINDINGS;
	return false;
}

/* A finding that recurred has the window of its worst episode; the others are drawn paler. */
static void draw_episodes(const struct plot *plot, const json_t *episodes)
{
	for (size_t i = 0; i < MIN(json_array_size(episodes), MAX_EPISODES); i++) {
		markup(plot->output, "<i");
		plot_place(plot, json_array_get(episodes, i));
		markup(plot->output, "></i>");
	}
}

/* A line for each finding, with a bar over its window that leads back to it. */
static void draw_markers(const struct plot *plot)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(plot->findings, index, finding) {
		if (index >= PLOT_MAX_FINDINGS || !plot_shows_finding(plot, finding))
			continue;
		markup(plot->output,
		       "<a class=\"marker\" href=\"#finding-%zu\" data-severity=\"%s\"", index + 1,
		       json_string_at(finding, "severity"));
		if (is_own_finding(plot->device, finding))
			markup(plot->output, " id=\"place-%zu\"", index + 1);
		plot_place(plot, finding);
		markup(plot->output, " title=\"%s\"><span>%zu. %s</span><i></i>",
		       json_string_at(finding, "summary"), index + 1,
		       json_string_at(finding, "kind"));
		draw_episodes(plot, json_at(finding, "episodes"));
		markup(plot->output, "</a>\n");
	}
}

static void draw_device(struct output *output, const json_t *report, const json_t *device)
{
	const json_t *levels = json_at(device, "charts.levels");
	struct plot plot = {
		.output = output,
		.findings = json_at(report, "findings"),
		.device = device,
		.start_ns = json_number_at(device, "charts.start_ns"),
		.end_ns = json_number_at(device, "charts.end_ns"),
	};
	size_t index;

	markup(output, "<div class=\"device\" data-start=\"%.0f\" data-end=\"%.0f\"><h3>",
	       plot.start_ns, plot.end_ns);
	markup_device(output, device);
	markup(output, "</h3>\n");
	if (format_date(report, 0).text[0])
		axis_draw_time(output, plot.start_ns, plot.end_ns, report);
	draw_markers(&plot);
	json_array_foreach(levels, index, plot.level) {
		markup(output,
		       "<div class=\"level\" data-width=\"%.0f\" data-columns=\"%.0f\"%s>\n",
		       json_number_at(plot.level, "width_ns"),
		       json_number_at(plot.level, "columns"),
		       index + 1 < json_array_size(levels) ? " hidden" : "");
		for (size_t i = 0; i < ARRAY_SIZE(charts); i++)
			charts[i](&plot);
		markup(output, "</div>\n");
	}
	markup(output, "</div>\n");
}

static bool lost_events(const json_t *report)
{
	const json_t *warning;
	size_t index;

	json_array_foreach(json_at(report, "warnings"), index, warning)
		if (!strcmp(json_string_at(warning, "kind"), "event-loss"))
			return true;
	return false;
}

void html_timeline(struct output *output, const json_t *report)
{
	const json_t *devices = json_at(report, "devices"), *device;
	struct device_order order = report_device_order(report);
	size_t index, charted = 0;

	json_array_foreach(devices, index, device)
		charted += json_at(device, "charts") != NULL;
	if (!charted)
		return;
	markup(output, "<section id=\"timeline\" data-clock=\"%s\"><h2>Timeline</h2>\n",
	       format_moment(report, 0).text);
	if (charted < json_array_size(devices))
		markup(output,
		       "<p class=\"note\">From here on, %zu of the %zu devices are shown: those "
		       "with findings, then the busiest. Use <code>--device</code> for "
		       "another.</p>\n",
		       charted, json_array_size(devices));
	if (lost_events(report))
		markup(output,
		       "<p class=\"note\">Events were lost, so a gap or a dip may be in the "
		       "trace and not in the I/O.</p>\n");
	markup(output, "<div class=\"zoom\" hidden><span>Drag across a chart to zoom.</span>"
		       "<code></code><button type=\"button\">Show all</button></div>\n");
	for (index = 0; (device = device_order_at(&order, index)); index++)
		if (json_at(device, "charts"))
			draw_device(output, report, device);
	markup(output, "</section>\n");
}
