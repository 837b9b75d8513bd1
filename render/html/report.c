/* The HTML report: the short answers, the timeline, then a section for each topic. */
#include <string.h>

#include "render/caption.h"
#include "render/html/html.h"
#include "render/html/page.h"
#include "render/html/parts.h"
#include "render/html/timeline.h"

/* Either has a part for each charted device, or writes a whole section. */
static const struct topic {
	const char *id;
	const char *title;
	const char *needs; /* a device has a part if this is a positive count there */
	void (*of_device)(struct output *output, const json_t *report, const json_t *device);
	void (*of_report)(struct output *output, const json_t *report);
} topics[] = {
	{ .of_report = html_findings },
	{ .of_report = html_overview },
	{ .of_report = html_timeline },
	{ "stages", "Stages", "requests.seen", html_times },
	{ "histograms", "Histograms", "requests.completed", html_histograms },
	{ "merges", "Sizes and merges", "requests.seen", html_merges },
	{ "seeks", "Seeks", "requests.seen", html_seeks },
	{ "processes", "Processes", "requests.seen", html_processes },
	{ .of_report = html_delays },
	{ .of_report = html_dirtiers },
	{ .of_report = html_files },
	{ "slowest", "Slowest requests", "requests.completed", html_slowest },
	{ "accounting", "Accounting and settings", "requests.seen", html_accounting },
};

static void draw_topic(struct output *output, const json_t *report, const struct topic *topic)
{
	struct device_order order = report_device_order(report);
	const json_t *device;
	size_t parts = 0;

	for (size_t i = 0; (device = device_order_at(&order, i)); i++) {
		if (!json_at(device, "charts") || json_integer_at(device, topic->needs) <= 0)
			continue;
		if (!parts++)
			markup(output, "<section id=\"%s\"><h2>%s</h2>\n", topic->id, topic->title);
		if (json_array_size(order.devices) > 1) {
			markup(output, "<h3>");
			markup_device(output, device);
			markup(output, "</h3>\n");
		}
		topic->of_device(output, report, device);
	}
	if (parts)
		markup(output, "</section>\n");
}

static void draw_header(struct output *output, const json_t *report, const char *name)
{
	struct label date = format_date(report, 0);
	const char *trust = json_string_at(report, "trust.level");
	const char *summary = json_string_at(report, "trust.summary");

	markup(output, "<header><h1>Block I/O report <span>%s</span></h1>\n<p class=\"facts\">",
	       name);
	if (json_at(report, "capture.host"))
		markup(output, "<span>%s, Linux %s</span>", json_string_at(report, "capture.host"),
		       json_string_at(report, "capture.kernel"));
	if (date.text[0])
		markup(output, "<span>%s</span>", date.text);
	markup(output, "<span>%s</span>", caption_extent(report).text);
	if (json_at(report, "capture.iowait_share"))
		markup(output, "<span>%s iowait</span>",
		       FIGURE("share", report, "capture.iowait_share"));
	if (json_is_true(json_at(report, "trace.filtered")))
		markup(output, "<span><b>Filtered:</b> only %s</span>",
		       caption_filter(report).text);
	if (!strcmp(trust, "full")) {
		markup(output, "<span>Trust: %s</span></p>", summary);
	} else {
		markup(output, "</p>\n<div class=\"caution\" data-severity=\"%s\"><b>Trust:</b> %s",
		       strcmp(trust, "low") ? "warning" : "critical", summary);
		page_list(output, json_at(report, "warnings"));
		markup(output, "</div>");
	}
	markup(output, "</header>\n");
}

int render_report_html(struct output *output, const json_t *report)
{
	const char *name = json_string_at(report, "trace.name");

	name = strcmp(name, "-") ? name : "standard input";
	page_begin(output, "Block I/O report", name);
	draw_header(output, report, name);
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		if (topics[i].of_report)
			topics[i].of_report(output, report);
		else
			draw_topic(output, report, &topics[i]);
	}
	return page_end(output);
}
