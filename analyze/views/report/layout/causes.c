/* What went wrong, and which processes and files had a part in it. */
#include <stdio.h>
#include <string.h>

#include "analyze/party.h"
#include "analyze/views/charts/charts.h"
#include "analyze/views/report/layout/layout.h"

#define MAX_TEXT_FINDINGS 10
#define MAX_HTML_FINDINGS 100
#define MAX_UNFOLDED_FINDINGS 2
#define MAX_TEXT_DELAYS 5
#define MIN_TEXT_DELAY_SHARE 0.01
#define PATH_COLUMNS 42

static void markup_window(struct document *doc, const json_t *report, const json_t *finding,
			  size_t number)
{
	int64_t start_ns = tree_find_integer(finding, "start_ns");
	int64_t end_ns = tree_find_integer(finding, "end_ns");
	bool linked = number && timeline_marks_finding(report, number);

	if (linked)
		markup(doc,
		       "<a href=\"#place-%zu\" data-start=\"%lld\" data-end=\"%lld\" "
		       "title=\"Show only this window\">",
		       number, (long long)start_ns, (long long)end_ns);
	markup(doc, "%s", format_moment(report, start_ns).text);
	if (start_ns >= 0 && end_ns > start_ns)
		markup(doc, " for %s", format_duration(end_ns - start_ns).text);
	if (linked)
		markup(doc, "</a>");
}

void markup_finding(struct document *doc, const json_t *report, const json_t *finding,
		    size_t number)
{
	const char *severity = tree_find_string(finding, "severity");

	markup(doc, "<div class=\"finding\" data-severity=\"%s\"", severity);
	if (number)
		markup(doc, " id=\"finding-%zu\"", number);
	markup(doc, "><p class=\"head\"><b>");
	if (number)
		markup(doc, "%zu. ", number);
	markup(doc, "%s</b><span class=\"badge\">%s</span><span>",
	       tree_find_string(finding, "kind"), severity);
	markup_device(doc, finding);
	markup(doc, "</span><span>");
	markup_window(doc, report, finding, number);
	markup(doc,
	       "</span></p><p class=\"summary\">%s</p>\n<details%s><summary>evidence</summary>",
	       tree_find_string(finding, "summary"),
	       number && number <= MAX_UNFOLDED_FINDINGS ? " open" : "");
	markup_list(doc, tree_find(finding, "evidence"));
	markup(doc, "<dl>");
	if (tree_find(finding, "advice")) {
		markup(doc, "<dt>Try<dd>");
		markup_sentence(doc, tree_find_string(finding, "advice"));
	}
	if (number && tree_find(finding, "request_id"))
		markup(doc,
		       "<dt>Example<dd><a href=\"#request=%lld\">What happened to request %lld</a>",
		       (long long)tree_integer(finding, "request_id"),
		       (long long)tree_integer(finding, "request_id"));
	if (number && tree_find(finding, "wait_id")) {
		markup(doc, "<dt>Chain<dd>");
		markup_wait_link(doc, tree_integer(finding, "wait_id"), "What lay behind wait ");
	}
	if (tree_find(finding, "command"))
		markup(doc, "<dt>More<dd><code>%s</code>", tree_find_string(finding, "command"));
	markup(doc, "</dl></details></div>\n");
}

static enum emphasis emphasis_of(const char *severity)
{
	if (!strcmp(severity, "info"))
		return EMPHASIS_STRONG;
	return strcmp(severity, "critical") ? EMPHASIS_WARNING : EMPHASIS_CRITICAL;
}

static void prose_finding(struct document *doc, const json_t *finding)
{
	const char *severity = tree_string(finding, "severity");
	const json_t *sentence;
	char lead[64];
	size_t i;

	snprintf(lead, sizeof(lead), PROSE_INDENT "%s: %s", severity, tree_string(finding, "kind"));
	prose_paragraph(doc, emphasis_of(severity), lead, ", from %s to %s",
			format_moment(doc->root, tree_integer(finding, "start_ns")).text,
			format_moment(doc->root, tree_integer(finding, "end_ns")).text);
	prose_paragraph(doc, EMPHASIS_NONE, "    ", "%s", tree_string(finding, "summary"));
	json_array_foreach(tree_at(finding, "evidence"), i, sentence)
		prose_paragraph(doc, EMPHASIS_NONE, "    - ", "%s", json_string_value(sentence));
	prose_paragraph(doc, EMPHASIS_STRONG, "    Try: ", "%s", tree_string(finding, "advice"));
	prose_line(doc, "    $ ", tree_string(finding, "command"));
}

static const char *explain_no_findings(const json_t *report)
{
	const json_t *device, *warning;
	size_t i;

	json_array_foreach(tree_at(report, "warnings"), i, warning)
		if (!strcmp(tree_string(warning, "kind"), "no-times"))
			return "None, but without times no stall or slowness could show.";
	json_array_foreach(tree_at(report, "devices"), i, device)
		if (has_samples(report_device_latency(device)))
			return "None: no stall, spike, error or lasting slowness shows in this "
			       "trace.";
	return "None, but without timed requests no stall or slowness could show.";
}

/* Silence is no proof of health, so a report with no alarm says what it could not see. */
static void show_blind_spots(struct document *doc)
{
	const json_t *first = json_array_get(tree_at(doc->root, "findings"), 0), *spot;
	size_t i;

	if ((first && strcmp(tree_string(first, "severity"), "info") != 0) ||
	    !tree_size(doc->root, "blind_spots"))
		return;
	if (first)
		prose_line(doc, "", "");
	document_paragraph(doc, "This capture could not see:");
	markup(doc, "<ul>");
	json_array_foreach(tree_at(doc->root, "blind_spots"), i, spot) {
		prose_paragraph(doc, EMPHASIS_NONE, PROSE_INDENT "- ", "%s",
				tree_string(spot, "message"));
		markup(doc, "<li>");
		markup_sentence(doc, tree_string(spot, "message"));
	}
	markup(doc, "</ul>\n");
}

void show_findings(struct document *doc)
{
	const json_t *findings = tree_at(doc->root, "findings");
	size_t count = json_array_size(findings);
	size_t shown = MIN(count, TEXT_OR_HTML(doc, MAX_TEXT_FINDINGS, MAX_HTML_FINDINGS));

	if (!count && !tree_size(doc->root, "devices"))
		return;
	document_section(doc, "findings", "Findings");
	if (!count)
		document_paragraph(doc, "%s", explain_no_findings(doc->root));
	for (size_t i = 0; i < shown; i++) {
		if (i)
			prose_line(doc, "", "");
		prose_finding(doc, json_array_get(findings, i));
		markup_finding(doc, doc->root, json_array_get(findings, i), i + 1);
	}
	if (count > shown)
		prose_note(doc, "%zu more are in --format json; --device narrows them down.",
			   count - shown);
	markup_more(doc, count, shown);
	show_blind_spots(doc);
	document_end_section(doc, NULL);
}

void show_share(struct document *doc, const json_t *row)
{
	document_print(doc, "%s", FIGURE(TYPE_SHARE, row, "share"));
	markup(doc, " <span class=\"bar\"><i class=\"total\" style=\"width:%.1f%%\"></i></span>",
	       100 * fmin(tree_number(row, "share"), 1));
}

static bool delays_itself(const json_t *delay)
{
	return !strcmp(party_title_at(delay, "victim").text, party_title_at(delay, "culprit").text);
}

static void show_title(struct document *doc, struct title party)
{
	if (document_is_html(doc))
		markup_filter(doc, "party", party.text, party.text);
	else
		document_print(doc, "%s", party.text);
}

static void show_victim(struct document *doc, const json_t *delay)
{
	show_title(doc, party_title_at(delay, "victim"));
}

static void show_culprit(struct document *doc, const json_t *delay)
{
	if (delays_itself(delay) && !document_is_html(doc))
		document_print(doc, "itself");
	else
		show_title(doc, party_title_at(delay, "culprit"));
}

static const struct column delay_columns[] = {
	{ .title = "Device", .show = show_device_name },
	{ "victim", "waited", TYPE_TEXT, 24, .title = "Waited", .show = show_victim },
	{ "culprit", "behind", TYPE_TEXT, 24, .title = "While the device served",
	  .show = show_culprit },
	{ "wait_ns", "in all", TYPE_DURATION, 10, .title = "Time in the queue" },
	{ "share", "of its queue time", TYPE_SHARE, 18, .title = "Share of its wait",
	  .show = show_share },
	{ 0 },
};

void show_all_delays(struct document *doc)
{
	if (!tree_size(doc->root, "delays"))
		return;
	document_section(doc, "delays", "Who delayed whom");
	document_table(doc, delay_columns, tree_at(doc->root, "delays"), ALL_ROWS);
	document_end_section(doc, "Each wait is shared among the processes that the device "
				  "served meanwhile. Overlap is evidence, not proof.");
}

/* A chapter shows only the device's largest delays, and only if one process delayed another. */
void show_delays(struct document *doc, const json_t *device)
{
	const json_t *delay, *shown[MAX_TEXT_DELAYS];
	size_t i, count = 0;
	bool has_neighbours = false;

	json_array_foreach(tree_at(doc->root, "delays"), i, delay) {
		if (count == MAX_TEXT_DELAYS ||
		    tree_number(delay, "share") < MIN_TEXT_DELAY_SHARE ||
		    !json_equal(tree_at(delay, "device"), tree_at(device, "device")))
			continue;
		shown[count++] = delay;
		has_neighbours |= !delays_itself(delay);
	}
	if (!has_neighbours)
		return;
	document_section(doc, NULL, "Who delayed whom");
	document_begin_table(doc, delay_columns);
	for (i = 0; i < count; i++)
		document_row(doc, NULL, shown[i]);
	document_end_table(doc);
	document_end_section(
		doc,
		"Queue time, by whose requests the device served meanwhile: evidence, not proof.");
}

void show_dirtiers(struct document *doc)
{
	static const struct column columns[] = {
		{ "process", "process", TYPE_TEXT, 16, .title = "Process" },
		{ "write_bytes", "dirtied", TYPE_BYTES, 10, .title = "Dirtied" },
		{ "cancelled_write_bytes", "cancelled", TYPE_BYTES, 10,
		  .title = "Deleted before writeback" },
		{ 0 },
	};

	if (!tree_size(doc->root, "dirtiers"))
		return;
	document_section(doc, "dirtiers",
			 TEXT_OR_HTML(doc, "Who really wrote it (on all devices, by /proc/PID/io)",
				      "Who really wrote it"));
	document_table(doc, columns, tree_at(doc->root, "dirtiers"), ALL_ROWS);
	document_end_section(doc, TEXT_OR_HTML(doc, NULL,
					       "From /proc/PID/io, which counts writes into the "
					       "page cache too, and covers all devices."));
}

/* Text keeps the end of a long path, which says most. */
static void show_path(struct document *doc, const json_t *file)
{
	const char *path = tree_string(file, "title");
	size_t length = strlen(path);

	if (length > PATH_COLUMNS && !document_is_html(doc)) {
		path += length - (PATH_COLUMNS - strlen("..."));
		while ((*path & 0xc0) == 0x80)
			path++;
		document_print(doc, "...");
	}
	markup(doc, "<div class=\"wrap\">");
	document_print(doc, "%s", path);
	markup(doc, "</div>");
}

static void show_holders(struct document *doc, const json_t *file)
{
	markup(doc, "<div class=\"wrap\">%s</div>", tree_string(file, "holders"));
}

void show_files(struct document *doc)
{
	static const struct column columns[] = {
		{ "title", "name", TYPE_TEXT, PATH_COLUMNS, .title = "File", .show = show_path,
		  .cell = "wrap" },
		{ "requests", "requests", TYPE_COUNT, 10, .title = "Requests" },
		{ "disk_read_bytes", "read", TYPE_BYTES, 9, .title = "Read" },
		{ "disk_write_bytes", "written", TYPE_BYTES, 9, .title = "Written" },
		{ "mean_ns", "mean", TYPE_DURATION, 8, .title = "Mean time" },
		{ "p99_ns", "p99", TYPE_DURATION, 8, .title = "p99" },
		{ "max_ns", NULL, TYPE_DURATION, .title = "Max" },
		{ "holders", .title = "Held by", .show = show_holders, .cell = "wrap",
		  .is_optional = true },
		{ 0 },
	};
	const json_t *files = tree_at(doc->root, "files"), *note;
	size_t i;

	if (!files || (!tree_size(files, "top") && !document_is_html(doc)))
		return;
	document_section(doc, "files", "Files");
	markup_source(doc, "files");
	document_table(doc, columns, tree_at(files, "top"), ALL_ROWS);
	json_array_foreach(tree_at(files, "notes"), i, note)
		document_note(doc, "%s", json_string_value(note));
	prose_note(doc, "`ioparse files TRACE` lists them all, with who held them open.");
	document_end_section(doc, NULL);
}
