/* A diff as text, HTML and CSV: the answer first, and then each device's figures side by side. */
#include "analyze/views/report/layout/layout.h"

#include <string.h>

#include "analyze/views/diff/pair.h"

#define MAX_BAR 28
#define OCTAVES 64
/* These keep the page small, whatever the traces hold. */
#define MAX_HTML_DEVICES 64
#define MAX_HTML_FINDINGS 50

static void show_side(struct document *doc, enum side side, const char *title)
{
	const json_t *report = tree_at(doc->root, side_names[side]);
	const char *source = tree_string(report, "source");
	struct label lead = format_label("%-9s", title);

	if (tree_at(report, "trace"))
		prose_trace(doc, lead.text, source, report);
	else
		prose_paragraph(doc, EMPHASIS_STRONG, lead.text, "%s", source);
	markup(doc,
	       "<p class=\"facts\"><span class=\"key side %s\">%s</span><b>%s</b><span>%s</span>"
	       "<span>%s</span></p>\n",
	       side_names[side], title, source, format_date(report, 0).text,
	       caption_extent(report).text);
}

/* Each row is a sentence, or a finding. */
static void prose_list(struct document *doc, enum emphasis emphasis, const char *lead,
		       const char *path)
{
	const json_t *row;
	size_t i;

	json_array_foreach(tree_at(doc->root, path), i, row) {
		if (json_is_string(row))
			prose_paragraph(doc, emphasis, lead, "%s", json_string_value(row));
		else
			prose_paragraph(doc, emphasis, lead, "%s: %s", tree_string(row, "kind"),
					tree_string(row, "summary"));
	}
}

static void markup_notice(struct document *doc, const char *severity, const char *title,
			  const char *path)
{
	if (!tree_size(doc->root, path))
		return;
	markup(doc, "<div class=\"caution\" data-severity=\"%s\"><b>%s</b>", severity, title);
	markup_list(doc, tree_at(doc->root, path));
	markup(doc, "</div>\n");
}

static void markup_findings(struct document *doc, enum side side, const char *title,
			    const char *path)
{
	const json_t *findings = tree_at(doc->root, path);
	size_t count = json_array_size(findings);

	if (!count || !document_is_html(doc))
		return;
	document_section(doc, NULL, title);
	for (size_t i = 0; i < MIN(count, MAX_HTML_FINDINGS); i++)
		markup_finding(doc, tree_at(doc->root, side_names[side]),
			       json_array_get(findings, i), 0);
	markup_more(doc, count, MAX_HTML_FINDINGS);
	document_end_section(doc, NULL);
}

static void show_answer(struct document *doc)
{
	const json_t *diff = doc->root;
	const char *summary = tree_string(diff, "verdict.summary");

	prose_line(doc, "", "");
	prose_paragraph(doc, EMPHASIS_STRONG, "Verdict  ", "%s", summary);
	markup(doc, "<p class=\"caution verdict\" data-severity=\"%s\">%s</p>\n",
	       strcmp(tree_string(diff, "verdict.direction") ?: "", "slower") ? "info" : "warning",
	       summary);
	prose_list(doc, EMPHASIS_CRITICAL, "Failed   ", "regressions");
	markup_notice(doc, "critical", "Regressions", "regressions");
	if (!tree_size(diff, "regressions") && tree_at(diff, "fail_over") &&
	    diff_compares_latency(diff))
		prose_paragraph(doc, EMPHASIS_STRONG, "Passed   ",
				"No mean or p99 latency grew by more than %g%%.",
				tree_number(diff, "fail_over") * 100);
}

static void show_settings(struct document *doc, const char *heading, const json_t *rows)
{
	static const struct column columns[] = {
		{ "name", "", TYPE_TEXT, 30, .title = "Setting that differs" },
		{ "before", "before", TYPE_TEXT, 20, .title = "Before", .aligns_right = true },
		{ "after", "after", TYPE_TEXT, 20, .title = "After", .aligns_right = true },
		{ 0 },
	};

	if (json_array_size(rows))
		prose_heading(doc, "%s", heading);
	document_table(doc, columns, rows, ALL_ROWS);
}

static void show_value(struct document *doc, const json_t *figure, const char *side)
{
	double value = tree_number(figure, side);
	double larger = fmax(tree_number(figure, "before"), tree_number(figure, "after"));

	document_print(doc, "%s", FIGURE(type_of_unit(tree_string(figure, "unit")), figure, side));
	markup(doc, " <span class=\"bar\">");
	if (value > 0)
		markup(doc, "<i class=\"%s\" style=\"width:%.1f%%\"></i>", side,
		       100 * value / larger);
	markup(doc, "</span>");
}

static void show_before(struct document *doc, const json_t *figure)
{
	show_value(doc, figure, "before");
}

static void show_after(struct document *doc, const json_t *figure)
{
	show_value(doc, figure, "after");
}

static void show_change(struct document *doc, const json_t *figure)
{
	if (tree_is_true(figure, "regression") && document_is_html(doc))
		markup(doc, "<b class=\"regression\">%s, a regression</b>",
		       format_change(figure).text);
	else
		document_print(doc, "%s", format_change(figure).text);
}

/* Shows the figures that are `notable`, or the rest, and returns how many there were. */
static size_t show_figures(struct document *doc, const char *heading, const json_t *figures,
			   bool notable)
{
	static const struct column columns[] = {
		{ "label", "", TYPE_TEXT, 30, .title = "Figure" },
		{ "before", "before", TYPE_NUMBER, 20, .title = "Before", .show = show_before },
		{ "after", "after", TYPE_NUMBER, 20, .title = "After", .show = show_after },
		{ NULL, "change", TYPE_NUMBER, 14, .title = "Change", .show = show_change },
		{ 0 },
	};
	const json_t *figure;
	size_t i;

	document_begin_table(doc, columns);
	json_array_foreach(figures, i, figure) {
		/* HTML folds the rest away, so there it counts every regression as notable. */
		if ((tree_is_true(figure, "notable") ||
		     (tree_is_true(figure, "regression") && document_is_html(doc))) != notable)
			continue;
		if (!doc->row_count)
			prose_heading(doc, "%s", heading);
		document_row(doc, NULL, figure);
	}
	document_end_table(doc);
	return doc->row_count;
}

/* Fills in the share of each power of two. Times under 2 ns are in the first. */
static void read_octaves(double *shares, const json_t *side, const char *span)
{
	const json_t *row;
	double all = 0;
	size_t i;

	json_array_foreach(tree_find(tree_find(side, "histograms_ns"), span), i, row) {
		double count = MAX(tree_find_integer(row, "count"), 0);

		shares[63 - __builtin_clzll(MAX(tree_find_integer(row, "from"), 1))] += count;
		all += count;
	}
	for (i = 0; all > 0 && i < OCTAVES; i++)
		shares[i] /= all;
}

static void prose_histograms(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ NULL, "", TYPE_DURATION, 8 },   { NULL, "", TYPE_TEXT, 2 },
		{ NULL, "", TYPE_DURATION, 8 },   { NULL, "before", TYPE_SHARE, 7 },
		{ NULL, "", TYPE_TEXT, MAX_BAR }, { NULL, "after", TYPE_SHARE, 7 },
		{ NULL, "", TYPE_TEXT, MAX_BAR }, { 0 },
	};
	const char *span = tree_string(device, "span");
	double shares[SIDES][OCTAVES] = { 0 }, max = 0;
	int previous = -1;

	for (int side = 0; span && side < SIDES; side++) {
		read_octaves(shares[side], tree_at(device, side_names[side]), span);
		for (int i = 0; i < OCTAVES; i++)
			max = fmax(max, shares[side][i]);
	}
	document_begin_table(doc, columns);
	for (int i = 0; i < OCTAVES; i++) {
		if (shares[BEFORE][i] + shares[AFTER][i] == 0)
			continue;
		if (previous < 0)
			prose_heading(doc, "Histogram of %s time", span);
		else if (i > previous + 1)
			prose_note(doc, "%11s", "..");
		previous = i;
		prose_row(doc, CELLS(format_figure(TYPE_DURATION, i ? ldexp(1, i) : 0).text, "to",
				     format_figure(TYPE_DURATION, ldexp(2, i)).text,
				     format_figure(TYPE_SHARE, shares[BEFORE][i]).text,
				     prose_bar(shares[BEFORE][i] / max, MAX_BAR).text,
				     format_figure(TYPE_SHARE, shares[AFTER][i]).text,
				     prose_bar(shares[AFTER][i] / max, MAX_BAR).text));
	}
}

static void show_device(struct document *doc, const json_t *device)
{
	const json_t *figures = tree_at(device, "figures");
	size_t notable;

	prose_chapter(doc, "%s", tree_string(device, "title"));
	markup(doc, "<section><h2>%s</h2>\n", tree_string(device, "title"));
	if (tree_size(doc->root, "devices") > 1)
		document_paragraph(doc, "%s", tree_string(device, "verdict.summary"));
	show_settings(doc, "Queue settings that differ", tree_at(device, "settings"));
	markup(doc, "<div class=\"gallery\">");
	markup_time_histograms(doc, tree_at(device, "before"), tree_at(device, "after"));
	markup(doc, "</div>\n");
	notable = show_figures(doc, "Changes, largest first", figures, true);
	prose_histograms(doc, device);
	if (notable < json_array_size(figures)) {
		markup(doc, "<details><summary>Figures that changed little</summary>\n");
		show_figures(doc, "Little or no change", figures, false);
		markup(doc, "</details>\n");
	}
	document_end_section(doc, NULL);
}

static void show_diff(struct document *doc)
{
	const json_t *devices = tree_at(doc->root, "devices");
	size_t shown = MIN(json_array_size(devices), TEXT_OR_HTML(doc, ALL_ROWS, MAX_HTML_DEVICES));

	markup_head(doc, "Block I/O comparison", tree_string(doc->root, "after.source"));
	markup(doc, "<header><h1>Block I/O comparison</h1>\n");
	show_side(doc, BEFORE, "Before");
	show_side(doc, AFTER, "After");
	markup(doc, "</header>\n");
	show_answer(doc);
	if (tree_is_true(doc->root, "identical") && !document_is_html(doc))
		return;
	prose_list(doc, EMPHASIS_WARNING, "New      ", "findings.new");
	prose_list(doc, EMPHASIS_STRONG, "Gone     ", "findings.gone");
	prose_list(doc, EMPHASIS_WARNING, "Caution  ", "cautions");
	markup_notice(doc, "warning", "Take care", "cautions");
	markup_notice(doc, "warning", "Warnings", "warnings");
	show_settings(doc, "The machine", tree_at(doc->root, "settings"));
	markup_findings(doc, AFTER, "New findings", "findings.new");
	markup_findings(doc, BEFORE, "Findings that are gone", "findings.gone");
	for (size_t i = 0; i < shown; i++)
		show_device(doc, json_array_get(devices, i));
	markup_more(doc, json_array_size(devices), shown);
}

/* A row of the CSV is a figure, or a setting that differs. */
struct diff_row {
	const json_t *device, *figure, *setting;
	struct label numbers[SIDES];
};

/* The columns of values hold settings too, so they are text. */
static struct value side_value(struct diff_row *row, enum side side)
{
	if (row->setting)
		return value_text(tree_string(row->setting, side_names[side]));
	row->numbers[side] = format_label("%.15g", tree_number(row->figure, side_names[side]));
	return value_text(row->numbers[side].text);
}

/* clang-format off */
#define COLUMNS(X) \
	X(value_text(tree_string(row.device, "before.device")), "before_device", \
	  .help = "The device before; null for a setting of the machine") \
	X(value_text(tree_string(row.device, "after.device")), "after_device", \
	  .help = "The device after; null for a setting of the machine") \
	X(value_text(tree_string(row.figure, "group") ?: "settings"), "group", \
	  .help = "The subject of the figure, or \"settings\"") \
	X(value_text(tree_string(row.figure, "key") ?: tree_string(row.setting, "name")), "key", \
	  .help = "The figure's path in a report, or the setting's name") \
	X(value_text(tree_string(row.figure, "unit")), "unit", .help = "The figure's unit; null for a setting") \
	X(side_value(&row, BEFORE), "before", .help = "The value before") \
	X(side_value(&row, AFTER), "after", .help = "The value after") \
	X(value_real(tree_number(row.figure, "change")), "change", NULL, TYPE_REAL, \
	  .help = "The relative change, or a share's difference; null from 0 and for a setting") \
	X(value_integer(row.setting || tree_is_true(row.figure, "notable")), "notable", NULL, \
	  TYPE_INTEGER, .help = "1 if the change is too large to be noise") \
	X(value_integer(tree_is_true(row.figure, "regression")), "regression", NULL, \
	  TYPE_INTEGER, .help = "1 if the change is beyond --fail-over")
/* clang-format on */

static const struct column csv_columns[] = { COLUMNS(COLUMN_OF) };

static int add_row(struct table *table, struct diff_row row)
{
	return table_add(table, (const struct value[]){ COLUMNS(VALUE_OF) });
}

static int add_rows(struct table *table, const json_t *root)
{
	const json_t *device, *row;
	int result = 0;
	size_t i, j;

	json_array_foreach(tree_at(root, "settings"), j, row)
		result = result ?: add_row(table, (struct diff_row){ .setting = row });
	json_array_foreach(tree_at(root, "devices"), i, device) {
		json_array_foreach(tree_at(device, "settings"), j, row)
			result = result
					 ?: add_row(table,
						    (struct diff_row){ device, .setting = row });
		json_array_foreach(tree_at(device, "figures"), j, row)
			result = result
					 ?: add_row(table,
						    (struct diff_row){ device, .figure = row });
	}
	return result;
}

const struct layout diff_layout = { show_diff, csv_columns, ARRAY_SIZE(csv_columns), add_rows };
