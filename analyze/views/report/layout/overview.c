/* The short answers: what was traced, how far to trust it, and the devices at a glance. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analyze/views/report/layout/layout.h"

#define MAX_TEXT_DEPTH 8

/* Leaves out what does not fit, rather than cut a character in two. */
static void PRINTF_LIKE(2, 3) append(struct caption *caption, const char *format, ...)
{
	size_t length = strlen(caption->text), room = sizeof(caption->text) - length;
	va_list arguments;

	va_start(arguments, format);
	if ((size_t)vsnprintf(caption->text + length, room, format, arguments) >= room)
		caption->text[length] = '\0';
	va_end(arguments);
}

struct caption caption_extent(const json_t *report)
{
	int64_t events = tree_find_integer(report, "trace.events");
	struct caption caption = { "" };

	if (events == 0 || events == 1)
		append(&caption, "%s", events ? "1 event" : "no events");
	else
		append(&caption, "%s events in %s",
		       format_figure(TYPE_COUNT, tree_find_number(report, "trace.events")).text,
		       format_figure(TYPE_DURATION, tree_find_number(report, "trace.duration_ns"))
			       .text);
	return caption;
}

static void append_values(struct caption *caption, const char *label, const json_t *values)
{
	const json_t *value;
	size_t i;

	json_array_foreach(values, i, value) {
		append(caption, "%s%s ", !i && caption->text[0] ? ", " : "", i ? " or" : label);
		if (json_is_string(value))
			append(caption, "%s", json_string_value(value));
		else
			append(caption, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	}
}

/* Returns "process fio or dd, from 1.000 s to 2.000 s". */
static struct caption caption_filter(const json_t *report)
{
	int64_t start_ns = tree_integer(report, "trace.start_ns");
	int64_t end_ns = tree_integer(report, "trace.end_ns");
	struct caption caption = { "" };

	append_values(&caption, "device", tree_at(report, "trace.filter.devices"));
	append_values(&caption, "process", tree_at(report, "trace.filter.processes"));
	append_values(&caption, "cgroup", tree_find(report, "trace.filter.cgroups"));
	append_values(&caption, "pid", tree_at(report, "trace.filter.pids"));
	append_values(&caption, "operation", tree_at(report, "trace.filter.ops"));
	if (!caption.text[0] || start_ns > 0 || end_ns < tree_integer(report, "trace.duration_ns"))
		append(&caption, "%sfrom %s to %s", caption.text[0] ? ", " : "",
		       format_moment(report, start_ns).text, format_moment(report, end_ns).text);
	return caption;
}

void prose_trace(struct document *doc, const char *lead, const char *name, const json_t *report)
{
	struct label date = format_date(report, 0);

	prose_paragraph(doc, EMPHASIS_STRONG, lead, "%s: %s%s%s", name, caption_extent(report).text,
			date.text[0] ? ", from " : "", date.text);
}

static void show_machine(struct document *doc, const json_t *capture)
{
	const char *host = tree_string(capture, "host"), *kernel = tree_string(capture, "kernel");
	const char *status = tree_string(capture, "reconciliation.status");
	struct caption iowait = { "" };

	if (host)
		markup(doc, "<span>%s, Linux %s</span>", host, kernel);
	if (tree_at(capture, "iowait_share"))
		append(&iowait, ", %s iowait", FIGURE(TYPE_SHARE, capture, "iowait_share"));
	prose_paragraph(doc, EMPHASIS_STRONG, "Machine  ", "%s, Linux %s, %s CPU%s%s",
			host ?: "unnamed", kernel ?: "?", FIGURE(TYPE_COUNT, capture, "cpus"),
			tree_integer(capture, "cpus") == 1 ? "" : "s", iowait.text);
	if (status)
		prose_paragraph(doc, strcmp(status, "differs") ? EMPHASIS_STRONG : EMPHASIS_WARNING,
				"Kernel   ", "%s", tree_string(capture, "reconciliation.summary"));
}

static void show_trust(struct document *doc)
{
	const char *level = tree_string(doc->root, "trust.level");
	const char *summary = tree_string(doc->root, "trust.summary");
	bool is_full = !strcmp(level, "full");

	prose_paragraph(doc, is_full ? EMPHASIS_STRONG : EMPHASIS_WARNING, "Trust    ", "%c%s: %s",
			toupper(level[0]), level + 1, summary);
	if (is_full) {
		markup(doc, "<span>Trust: %s</span></p>", summary);
		return;
	}
	markup(doc, "</p>\n<div class=\"caution\" data-severity=\"%s\"><b>Trust:</b> %s",
	       strcmp(level, "low") ? "warning" : "critical", summary);
	markup_list(doc, tree_at(doc->root, "warnings"));
	markup(doc, "</div>");
}

void show_head(struct document *doc)
{
	const json_t *report = doc->root, *capture = tree_at(report, "capture");
	const char *name = tree_string(report, "trace.name");
	struct label date = format_date(report, 0);

	name = strcmp(name, "-") ? name : "standard input";
	prose_trace(doc, "Trace    ", name, report);
	markup_head(doc, "Block I/O report", name);
	markup(doc, "<header><h1>Block I/O report <span>%s</span></h1>\n<p class=\"facts\">", name);
	if (capture)
		show_machine(doc, capture);
	if (date.text[0])
		markup(doc, "<span>%s</span>", date.text);
	markup(doc, "<span>%s</span>", caption_extent(report).text);
	if (tree_at(capture, "iowait_share"))
		markup(doc, "<span>%s iowait</span>", FIGURE(TYPE_SHARE, capture, "iowait_share"));
	if (tree_is_true(report, "trace.filtered")) {
		struct caption filter = caption_filter(report);

		prose_paragraph(doc, EMPHASIS_STRONG, "Filter   ", "Only %s", filter.text);
		markup(doc, "<span><b>Filtered:</b> only %s</span>", filter.text);
	}
	show_trust(doc);
	markup(doc, "</header>\n");
}

/* A report that is kept must hold its warnings. On a terminal they follow it anyway. */
void show_warnings(struct document *doc)
{
	const json_t *warnings = tree_at(doc->root, "warnings"), *warning;
	size_t i;

	if (doc->output->is_terminal || !json_array_size(warnings))
		return;
	prose_heading(doc, "Warnings");
	json_array_foreach(warnings, i, warning)
		prose_note(doc, "%s: %s", tree_string(warning, "kind"),
			   tree_string(warning, "message"));
}

void show_verdict_sentences(struct document *doc, const json_t *verdict)
{
	document_paragraph(doc, "%s", tree_string(verdict, "summary"));
	/* The verdict on a hung device does not have this key. */
	if (tree_find(verdict, "exception"))
		document_paragraph(doc, "%s", tree_string(verdict, "exception"));
}

/* In HTML this section goes on to hold the tables of show_devices(), which ends it. */
void show_verdict(struct document *doc)
{
	document_section(doc, "overview", "Queue or device?");
	show_verdict_sentences(doc, tree_at(doc->root, "verdict"));
}

static void show_device_name(struct document *doc, const json_t *device)
{
	if (document_is_html(doc))
		markup_device(doc, device);
	else
		document_print(doc, "%s", report_device_title(device));
}

static void show_mean(struct document *doc, const json_t *device)
{
	document_print(doc, "%s", FIGURE(TYPE_DURATION, report_device_latency(device), "mean"));
}

static void show_tail(struct document *doc, const json_t *device)
{
	const json_t *latency = report_device_latency(device);

	markup(doc, "%s / ", FIGURE(TYPE_DURATION, latency, "p50"));
	document_print(doc, "%s", FIGURE(TYPE_DURATION, latency, "p99"));
	markup(doc, " / %s", FIGURE(TYPE_DURATION, latency, "max"));
}

static void show_time_shares(struct document *doc, const json_t *device)
{
	markup_time_bar(doc, tree_number(device, "time_shares.queue"),
			tree_number(device, "time_shares.service"),
			tree_number(device, "time_shares.flush"));
}

static const struct column device_columns[] = {
	{ NULL, "", TYPE_TEXT, 16, .title = "Device", .show = show_device_name },
	{ "totals.requests", "requests", TYPE_COUNT, 12, .title = "Requests" },
	{ "iops", "IOPS", TYPE_PER_SECOND, 9, .title = "IOPS" },
	{ "bytes_per_second", "throughput", TYPE_BYTES_PER_SECOND, 11, .title = "Throughput" },
	{ "busy_share", "busy", TYPE_SHARE, 6, .title = "Busy" },
	{ "errors", NULL, TYPE_COUNT, .title = "Failed", .is_optional = true },
	{ NULL, "mean", TYPE_DURATION, 9, .show = show_mean },
	{ NULL, "p99", TYPE_DURATION, 9, .title = "Latency p50 / p99 / max", .show = show_tail },
	{ "time_shares.queue", "queue", TYPE_SHARE, 6 },
	{ "time_shares.service", "device", TYPE_SHARE, 6 },
	{ "time_shares.flush", "flush", TYPE_SHARE, 5 },
	{ .title = "Where the time went", .show = show_time_shares },
	{ 0 },
};

/* Tells whether another branch leaves the same parent at `depth`, below row `at`. */
static bool branch_follows(const json_t *rows, size_t at, int64_t depth)
{
	while (++at < json_array_size(rows)) {
		int64_t next = tree_integer(json_array_get(rows, at), "depth");

		if (next <= depth)
			return next == depth;
	}
	return false;
}

static void show_branches(struct document *doc, int64_t depth)
{
	const json_t *rows = tree_at(doc->root, "stack");
	size_t at = doc->row_count;

	if (document_is_html(doc)) {
		markup(doc, "<span style=\"margin-left:%.1fem\">&#9492; </span>",
		       1.2 * (double)(depth - 1));
		return;
	}
	depth = MIN(depth, MAX_TEXT_DEPTH);
	for (int64_t level = 1; level < depth; level++)
		document_print(doc, "%s", branch_follows(rows, at, level) ? "|  " : "   ");
	document_print(doc, "%s", branch_follows(rows, at, depth) ? "|- " : "`- ");
}

static void show_layer(struct document *doc, const json_t *row)
{
	const char *partition = tree_string(row, "partition_name") ?: tree_string(row, "partition");

	if (tree_integer(row, "depth") > 0)
		show_branches(doc, tree_integer(row, "depth"));
	show_device_name(doc, row);
	if (partition)
		document_print(doc, ", through partition %s", partition);
	if (!tree_is_true(row, "traced"))
		document_print(doc, "%s", TEXT_OR_HTML(doc, " (not traced)", ", not traced"));
}

static const struct column stack_columns[] = {
	{ NULL, "", TYPE_TEXT, 48, .title = "Stack", .show = show_layer },
	{ "requests", "requests", TYPE_COUNT, 12, .title = "Requests" },
	{ "mean_ns", "mean time", TYPE_DURATION, 12, .title = "Mean time" },
	{ "added_ns", "added here", TYPE_DURATION, 12, "Mean time less that of the layers beneath",
	  "Added here" },
	{ 0 },
};

static void show_stack(struct document *doc)
{
	const json_t *device;
	bool splits = false;
	size_t i;

	if (!tree_size(doc->root, "stack") && !document_is_html(doc))
		return;
	prose_heading(doc, "Stack");
	document_table(doc, stack_columns, tree_at(doc->root, "stack"), ALL_ROWS);
	json_array_foreach(tree_at(doc->root, "devices"), i, device)
		splits |= tree_find(device, "added_ns") && tree_integer(device, "splits") > 0;
	if (splits)
		document_note(
			doc,
			"A layer adds its time to whole bios, but mean time is over their pieces.");
}

void show_devices(struct document *doc)
{
	const json_t *totals = tree_at(doc->root, "totals");

	if (tree_size(doc->root, "devices") > 1 || document_is_html(doc)) {
		prose_heading(doc, "Devices");
		document_table(doc, device_columns, tree_at(doc->root, "devices"), ALL_ROWS);
		prose_note(
			doc,
			"In all, counting each I/O once: %s read in %s requests, %s written in %s.",
			FIGURE(TYPE_SECTORS, totals, "sectors_read"),
			FIGURE(TYPE_COUNT, totals, "reads"),
			FIGURE(TYPE_SECTORS, totals, "sectors_written"),
			FIGURE(TYPE_COUNT, totals, "writes"));
	}
	show_stack(doc);
	document_end_section(doc, NULL);
}
