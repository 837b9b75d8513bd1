/* The short answers: what was traced, how far to trust it, and the verdict. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analyze/views/report/layout/layout.h"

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
	if (is_full && !tree_size(doc->root, "warnings")) {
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
	markup(doc, "<div class=\"of-whole\">");
	show_verdict_sentences(doc, tree_at(doc->root, "verdict"));
	markup(doc, "</div>");
}
