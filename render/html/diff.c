/* Two reports side by side, from the document of `ioparse diff`. */
#include <math.h>
#include <string.h>

#include "render/caption.h"
#include "render/html/histogram.h"
#include "render/html/html.h"
#include "render/html/page.h"
#include "render/html/parts.h"

/* These keep the page small, whatever the traces hold. */
#define MAX_DEVICES 64
#define MAX_FINDINGS 50

static const struct html_column setting_columns[] = {
	{ "Setting that differs", "name" },
	{ "Before", "before" },
	{ "After", "after" },
	{ 0 },
};

static void draw_side(struct output *output, const json_t *diff, const char *key, const char *title)
{
	const json_t *side = json_at(diff, key);

	markup(output,
	       "<p class=\"facts\"><span class=\"key side %s\">%s</span><b>%s</b><span>%s</span>"
	       "<span>%s</span></p>\n",
	       key, title, json_string_at(side, "source"), format_date(side, 0).text,
	       caption_extent(side).text);
}

static void draw_verdict(struct output *output, const json_t *diff)
{
	const char *direction = json_string_at(diff, "verdict.direction") ?: "";

	markup(output, "<p class=\"caution verdict\" data-severity=\"%s\">%s</p>\n",
	       strcmp(direction, "slower") ? "info" : "warning",
	       json_string_at(diff, "verdict.summary"));
	page_notice(output, "critical", "Regressions", json_at(diff, "regressions"));
	page_notice(output, "warning", "Take care", json_at(diff, "cautions"));
	page_notice(output, "warning", "Warnings", json_at(diff, "warnings"));
}

static void draw_findings(struct output *output, const json_t *side, const json_t *findings,
			  const char *title)
{
	if (!json_array_size(findings))
		return;
	markup(output, "<section><h2>%s</h2>\n", title);
	for (size_t i = 0; i < MIN(json_array_size(findings), MAX_FINDINGS); i++)
		html_finding(output, side, json_array_get(findings, i), 0);
	page_more(output, json_array_size(findings), MAX_FINDINGS);
	markup(output, "</section>\n");
}

static void draw_value(struct output *output, const json_t *figure, const char *side)
{
	double value = json_number_at(figure, side);
	double larger = fmax(json_number_at(figure, "before"), json_number_at(figure, "after"));

	markup(output, "%s <span class=\"bar\">",
	       format_figure(json_string_at(figure, "unit"), value).text);
	if (value > 0)
		markup(output, "<i class=\"%s\" style=\"width:%.1f%%\"></i>", side,
		       100 * value / larger);
	markup(output, "</span>");
}

static void cell_before(struct output *output, const json_t *diff, const json_t *figure)
{
	(void)diff;
	draw_value(output, figure, "before");
}

static void cell_after(struct output *output, const json_t *diff, const json_t *figure)
{
	(void)diff;
	draw_value(output, figure, "after");
}

static void cell_change(struct output *output, const json_t *diff, const json_t *figure)
{
	(void)diff;
	if (json_is_true(json_at(figure, "regression")))
		markup(output, "<b class=\"regression\">%s, a regression</b>",
		       format_change(figure).text);
	else
		markup(output, "%s", format_change(figure).text);
}

/* Those that are `notable`, or the rest. Returns how many there were. */
static size_t draw_figures(struct output *output, const json_t *figures, bool notable)
{
	static const struct html_column columns[] = {
		{ "Figure", "label" },
		{ "Before", NULL, "number", cell_before },
		{ "After", NULL, "number", cell_after },
		{ "Change", NULL, "number", cell_change },
		{ 0 },
	};
	struct html_table table = { output, NULL, columns };
	const json_t *figure;
	size_t index, count = 0;

	json_array_foreach(figures, index, figure) {
		if ((json_is_true(json_at(figure, "notable")) ||
		     json_is_true(json_at(figure, "regression"))) != notable)
			continue;
		html_table_row(&table, NULL, figure);
		count++;
	}
	html_table_end(&table);
	return count;
}

static void draw_device(struct output *output, const json_t *diff, const json_t *device)
{
	const json_t *figures = json_at(device, "figures");

	markup(output, "<section><h2>%s</h2>\n", json_string_at(device, "title"));
	if (json_array_size(json_at(diff, "devices")) > 1)
		markup(output, "<p>%s</p>\n", json_string_at(device, "verdict.summary"));
	html_table(output, diff, setting_columns, json_at(device, "settings"));
	html_compare_times(output, json_at(device, "before"), json_at(device, "after"));
	if (draw_figures(output, figures, true) < json_array_size(figures)) {
		markup(output, "<details><summary>Figures that changed little</summary>\n");
		draw_figures(output, figures, false);
		markup(output, "</details>\n");
	}
	markup(output, "</section>\n");
}

int render_diff_html(struct output *output, const json_t *diff)
{
	const json_t *devices = json_at(diff, "devices");

	page_begin(output, "Block I/O comparison", json_string_at(diff, "after.source"));
	markup(output, "<header><h1>Block I/O comparison</h1>\n");
	draw_side(output, diff, "before", "Before");
	draw_side(output, diff, "after", "After");
	markup(output, "</header>\n");
	draw_verdict(output, diff);
	html_table(output, diff, setting_columns, json_at(diff, "settings"));
	draw_findings(output, json_at(diff, "after"), json_at(diff, "findings.new"),
		      "New findings");
	draw_findings(output, json_at(diff, "before"), json_at(diff, "findings.gone"),
		      "Findings that are gone");
	for (size_t i = 0; i < MIN(json_array_size(devices), MAX_DEVICES); i++)
		draw_device(output, diff, json_array_get(devices, i));
	page_more(output, json_array_size(devices), MAX_DEVICES);
	return page_end(output);
}
