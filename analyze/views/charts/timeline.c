/* The timeline of the HTML report: each device's findings and charts, on one time axis. */
#include <string.h>

#include "analyze/views/charts/charts.h"
#include "analyze/views/charts/plot.h"
#include "analyze/views/reading.h"

#define MAX_TIME_TICKS 10
#define MAX_EPISODES 20
/* Findings are sorted by importance, and the charts mark only this many. */
#define MAX_MARKED_FINDINGS 30
/* A band over more than this share of the trace would shade everything, and point at nothing. */
#define MAX_BAND_SHARE 0.8

/* With more devices than this, only the first and those of the first findings are unfolded. */
#define MAX_UNFOLDED_DEVICES 4
#define MAX_UNFOLDING_FINDINGS 2

/* Labels are times of day if `clock` is a report, or else seconds. The script redraws them. */
static void draw_time_axis(struct document *doc, double start_ns, double end_ns,
			   const json_t *clock)
{
	static const double steps[] = { 1, 2, 5, 10 };
	double step_ns =
		round_to_step(fmax(end_ns - start_ns, MAX_TIME_TICKS) / MAX_TIME_TICKS, steps);
	int decimals = (int)fmax(0, 9 - floor(log10(step_ns * 1.01)));

	markup(doc, "<div class=\"ticks%s\">", clock ? " clock" : "");
	for (int i = 0; i <= MAX_TIME_TICKS; i++) {
		double tick_ns = (ceil(start_ns / step_ns) + i) * step_ns;

		if (tick_ns > end_ns)
			break;
		markup(doc, "<span style=\"left:%.2f%%\">",
		       100 * (tick_ns - start_ns) / (end_ns - start_ns));
		if (clock)
			markup(doc, "%s</span>", format_moment(clock, fmin(tick_ns, 0x1p62)).text);
		else
			markup(doc, "%.*f s</span>", decimals, tick_ns / NS_PER_S);
	}
	markup(doc, "</div>");
}

/* Tells whether the finding is about this device, or a layer beneath it, or else about waits. */
static bool plot_shows_finding(const struct plot *plot, const json_t *finding)
{
	const json_t *label = tree_at(plot->device, "device"), *other;
	size_t index;

	if (!plot->device)
		return tree_find(finding, "wait_id");
	json_array_foreach(tree_at(finding, "other_devices"), index, other)
		if (json_equal(other, label))
			return true;
	return json_equal(tree_at(finding, "device"), label);
}

static double share_at(const struct plot *plot, const json_t *finding, const char *key)
{
	double share =
		(tree_number(finding, key) - plot->start_ns) / (plot->end_ns - plot->start_ns);

	return fmin(fmax(share, 0), 1);
}

/* Writes the attribute that places an element from "start_ns" to "end_ns". */
static void plot_place(const struct plot *plot, const json_t *window)
{
	markup(plot->doc, " style=\"--from:%.8f;--to:%.8f\"", share_at(plot, window, "start_ns"),
	       share_at(plot, window, "end_ns"));
}

static void draw_bands(const struct plot *plot)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(plot->findings, index, finding) {
		if (index >= MAX_MARKED_FINDINGS || !plot_shows_finding(plot, finding) ||
		    share_at(plot, finding, "end_ns") - share_at(plot, finding, "start_ns") >
			    MAX_BAND_SHARE)
			continue;
		markup(plot->doc, "<div class=\"band\" data-severity=\"%s\"",
		       tree_string(finding, "severity"));
		plot_place(plot, finding);
		markup(plot->doc, "></div>");
	}
}

void plot_begin(const struct plot *plot, const char *name, const char *title, const char *subtitle)
{
	markup(plot->doc, "<figure class=\"chart %s\"><figcaption><b>%s</b><i>%s</i>", name, title,
	       subtitle);
}

void plot_begin_marks(const struct plot *plot, const struct axis *axis, const char *title,
		      size_t height)
{
	double columns = (plot->end_ns - plot->start_ns) / tree_number(plot->level, "width_ns");

	markup(plot->doc, "</figcaption><div class=\"plot\">");
	axis_draw(plot->doc, axis);
	markup(plot->doc, "<div class=\"area\" data-low=\"%.0f\" data-high=\"%.0f\">", axis->low,
	       axis->high);
	draw_bands(plot);
	markup(plot->doc,
	       "<svg role=\"img\" aria-label=\"%s over time\" viewBox=\"0 0 %.7g %zu\" "
	       "preserveAspectRatio=\"none\">",
	       title, columns, height);
}

void plot_end(const struct plot *plot)
{
	markup(plot->doc, "</svg></div></div>");
	draw_time_axis(plot->doc, plot->start_ns, plot->end_ns, NULL);
	markup(plot->doc, "</figure>\n");
}

static bool is_own_finding(const json_t *device, const json_t *finding)
{
	return json_equal(tree_at(finding, "device"), tree_at(device, "device"));
}

static bool rests_on_charted_waits(const json_t *report, const json_t *finding)
{
	return tree_find(finding, "wait_id") && tree_find(report, "blocked");
}

bool timeline_marks_finding(const json_t *report, size_t number)
{
	const json_t *finding = json_array_get(tree_at(report, "findings"), number - 1), *device;
	size_t index;

	json_array_foreach(tree_at(report, "devices"), index, device)
		if (device_has_charts(device) && is_own_finding(device, finding))
			return number <= MAX_MARKED_FINDINGS;
	return number <= MAX_MARKED_FINDINGS && rests_on_charted_waits(report, finding);
}

/* A finding that recurred has the window of its worst episode; the others are drawn paler. */
static void draw_episodes(const struct plot *plot, const json_t *episodes)
{
	for (size_t i = 0; i < MIN(json_array_size(episodes), MAX_EPISODES); i++) {
		markup(plot->doc, "<i");
		plot_place(plot, json_array_get(episodes, i));
		markup(plot->doc, "></i>");
	}
}

/* Each finding gets a line, with a bar over its window that links back to the finding. */
static void draw_markers(const struct plot *plot)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(plot->findings, index, finding) {
		if (index >= MAX_MARKED_FINDINGS || !plot_shows_finding(plot, finding))
			continue;
		markup(plot->doc, "<a class=\"marker\" href=\"#finding-%zu\" data-severity=\"%s\"",
		       index + 1, tree_string(finding, "severity"));
		if (rests_on_charted_waits(plot->doc->root, finding)
			    ? !plot->device
			    : is_own_finding(plot->device, finding))
			markup(plot->doc, " id=\"place-%zu\"", index + 1);
		plot_place(plot, finding);
		markup(plot->doc, " title=\"%s\"><span>%zu. %s</span><i></i>",
		       tree_string(finding, "summary"), index + 1, tree_string(finding, "kind"));
		draw_episodes(plot, tree_find(finding, "episodes"));
		markup(plot->doc, "</a>\n");
	}
}

static bool is_unfolded(const json_t *report, const json_t *device)
{
	const json_t *findings = tree_at(report, "findings");
	struct device_order order = report_device_order(report);

	for (size_t i = 0; i < MIN(json_array_size(findings), MAX_UNFOLDING_FINDINGS); i++)
		if (is_own_finding(device, json_array_get(findings, i)))
			return true;
	return json_array_size(order.devices) <= MAX_UNFOLDED_DEVICES ||
	       device == device_order_at(&order, 0);
}

void markup_begin_device(struct document *doc, const json_t *device, const char *name,
			 bool has_title)
{
	const json_t *finding;
	size_t i;

	markup(doc, "<%s class=\"%s\" data-device=\"%s\"%s>", has_title ? "details" : "div", name,
	       tree_string(device, "device"),
	       has_title && is_unfolded(doc->root, device) ? " open" : "");
	if (!has_title)
		return;
	markup(doc, "<summary><h3>");
	markup_device(doc, device);
	markup(doc, "</h3>");
	json_array_foreach(tree_at(doc->root, "findings"), i, finding)
		if (i < MAX_MARKED_FINDINGS && is_own_finding(device, finding))
			markup(doc, " <span data-severity=\"%s\">%zu. %s</span>",
			       tree_string(finding, "severity"), i + 1,
			       tree_string(finding, "kind"));
	markup(doc, "</summary>\n");
}

void markup_end_device(struct document *doc, bool has_title)
{
	markup(doc, has_title ? "</details>\n" : "</div>\n");
}

static void begin_level(const struct plot *plot, bool is_hidden)
{
	markup(plot->doc, "<div class=\"level\" data-width=\"%.0f\" data-columns=\"%.0f\"%s>\n",
	       tree_number(plot->level, "width_ns"), tree_number(plot->level, "columns"),
	       is_hidden ? " hidden" : "");
}

static void draw_device(struct document *doc, const json_t *report, const json_t *device)
{
	const json_t *levels = tree_at(device, "charts.levels");
	struct plot plot = {
		.doc = doc,
		.findings = tree_at(report, "findings"),
		.device = device,
		.start_ns = tree_number(device, "charts.start_ns"),
		.end_ns = tree_number(device, "charts.end_ns"),
	};
	size_t index;

	markup_begin_device(doc, device, "device", true);
	if (format_date(report, 0).text[0])
		draw_time_axis(doc, plot.start_ns, plot.end_ns, report);
	draw_markers(&plot);
	json_array_foreach(levels, index, plot.level) {
		begin_level(&plot, index + 1 < json_array_size(levels));
		plot_lines(&plot, CHART_IOPS);
		plot_lines(&plot, CHART_THROUGHPUT);
		plot_heat(&plot);
		plot_lines(&plot,
			   tree_at(plot.level, "series.total_ns") ? CHART_TOTAL_TIME : CHART_TIMES);
		plot_lines(&plot, CHART_DEPTH);
		plot_places(&plot);
		plot_lines(&plot, CHART_SEEKS);
		markup(doc, "</div>\n");
	}
	markup_end_device(doc, true);
}

static void draw_blocked(struct document *doc, const json_t *report)
{
	struct plot plot = {
		.doc = doc,
		.findings = tree_at(report, "findings"),
		.level = tree_at(report, "blocked"),
		.start_ns = tree_number(report, "trace.start_ns"),
		.end_ns = tree_number(report, "trace.end_ns"),
	};

	markup(doc, "<details class=\"device\" open><summary><h3>Blocked threads</h3></summary>\n");
	if (format_date(report, 0).text[0])
		draw_time_axis(doc, plot.start_ns, plot.end_ns, report);
	draw_markers(&plot);
	begin_level(&plot, false);
	plot_blocked(&plot);
	markup(doc, "</div></details>\n");
}

static bool lost_events(const json_t *report)
{
	const json_t *warning;
	size_t index;

	json_array_foreach(tree_at(report, "warnings"), index, warning)
		if (!strcmp(tree_string(warning, "kind"), "event-loss"))
			return true;
	return false;
}

/* The script tells the time of day from time zero's, on the clock that the header shows. */
static void begin_timeline(struct document *doc, const json_t *report)
{
	int64_t wall_ns = tree_integer(report, "trace.wall_zero_ns");

	markup(doc, "<section id=\"timeline\" data-start=\"%.0f\" data-end=\"%.0f\"",
	       tree_number(report, "trace.start_ns"), tree_number(report, "trace.end_ns"));
	if (wall_ns >= 0)
		markup(doc, " data-since-midnight=\"%lld\"",
		       (long long)((wall_ns % NS_PER_DAY + NS_PER_DAY +
				    tree_integer(report, "trace.utc_offset_s") * NS_PER_S) %
				   NS_PER_DAY));
	markup(doc, "><h2>Timeline</h2>\n");
}

void show_timeline(struct document *doc)
{
	const json_t *report = doc->root;
	const json_t *devices = tree_at(report, "devices"), *device;
	struct device_order order = report_device_order(report);
	size_t index, charted = 0;

	json_array_foreach(devices, index, device)
		charted += device_has_charts(device);
	if (!charted && !tree_find(report, "blocked"))
		return;
	begin_timeline(doc, report);
	if (charted < json_array_size(devices))
		markup(doc,
		       "<p class=\"note\">From here on, %zu of the %zu devices are shown: those "
		       "with findings, then the busiest. Use <code>--device</code> for "
		       "another.</p>\n",
		       charted, json_array_size(devices));
	if (lost_events(report))
		markup(doc, "<p class=\"note\">Events were lost, so a gap or a dip may be in the "
			    "trace and not in the I/O.</p>\n");
	if (tree_find(report, "blocked"))
		draw_blocked(doc, report);
	for (index = 0; (device = device_order_at(&order, index)); index++)
		if (device_has_charts(device))
			draw_device(doc, report, device);
	markup(doc, "<p class=\"note without-device\">The page has no charts of this device. "
		    "<code>--device</code> makes a page that has.</p></section>\n");
}
