/* How much a device did, for whom, which requests stand out, and what became of them all. */
#include <stdio.h>
#include <string.h>

#include "analyze/views/report/layout/layout.h"

#define MAX_TEXT_PROCESSES 8
#define MAX_TEXT_SLOWEST 5
#define MAX_TEXT_UNFINISHED 10
#define MAX_TEXT_YOUNG 3

static void prose_settings(struct document *doc, const json_t *device)
{
	static const char *const shown[] = { "scheduler",      "nr_requests",   "queue_depth",
					     "max_sectors_kb", "read_ahead_kb", "write_cache" };
	const char *model = tree_string(device, "model");
	char text[512] = "";
	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(shown) && used < sizeof(text); i++) {
		const json_t *value = tree_find(tree_at(device, "settings"), shown[i]);

		if (value)
			used += snprintf(
				text + used, sizeof(text) - used, ", %s %s", shown[i],
				json_string_value(value)
					?: format_label("%lld",
							(long long)json_integer_value(value))
						   .text);
	}
	if (used)
		prose_note(doc, "%s%s%s%s.", model ?: "", model ? ", " : "",
			   FIGURE(TYPE_SECTORS, device, "sectors"), text);
}

static void markup_settings(struct document *doc, const json_t *device)
{
	json_t *settings = tree_at(device, "settings"), *value;
	const char *name;

	if (!json_object_size(settings))
		return;
	markup(doc, "<p class=\"facts\"><b>%s %s</b>", tree_string(device, "model"),
	       FIGURE(TYPE_SECTORS, device, "sectors"));
	json_object_foreach(settings, name, value)
		markup(doc, "<span>%s <b>%s</b></span>", name,
		       json_string_value(value)
			       ?: format_label("%.15g", json_number_value(value)).text);
	markup(doc, "</p>\n");
}

void show_introduction(struct document *doc, const json_t *device)
{
	const char *name = tree_string(device, "name"), *number = tree_string(device, "device");

	if (name)
		prose_chapter(doc, "%s (%s)", name, number);
	else
		prose_chapter(doc, "Device %s", number);
	if (tree_size(doc->root, "devices") > 1)
		show_verdict_sentences(doc, tree_at(device, "verdict"));
	if (tree_at(device, "limits"))
		prose_note(doc, "%s", tree_string(device, "limits"));
	prose_settings(doc, device);
}

/* With no C in the trace, the requests that were seen stand in for those that completed. */
static void prose_operation(struct document *doc, const char *op, const json_t *operation,
			    bool completes)
{
	bool has_data = tree_integer(operation, "sectors") > 0;
	bool moves_data = has_data && strcmp(op, "discard") != 0;
	/* Only operations that are made of bios have sizes. */
	const json_t *sizes = tree_find(operation, "request_bytes");

	prose_row(doc,
		  CELLS(op, FIGURE(TYPE_COUNT, operation, completes ? "requests" : "seen"),
			FIGURE(TYPE_PER_SECOND, operation, "iops"),
			has_data ? FIGURE(TYPE_SECTORS, operation, "sectors") : "-",
			moves_data ? FIGURE(TYPE_BYTES_PER_SECOND, operation, "bytes_per_second")
				   : "-",
			FIGURE(TYPE_BYTES, sizes, "mean"),
			completes ? FIGURE(TYPE_COUNT, operation, "errors") : "-"));
}

static void format_depth(char *target, size_t size, const json_t *depth, const char *place)
{
	if (tree_at(depth, "max"))
		snprintf(target, size, "%s %s (peak %s)", FIGURE(TYPE_NUMBER, depth, "mean"), place,
			 FIGURE(TYPE_COUNT, depth, "max"));
	else
		snprintf(target, size, "%s %s", FIGURE(TYPE_NUMBER, depth, "mean"), place);
}

static void prose_depth(struct document *doc, const json_t *device)
{
	char queued[128], in_device[128];

	if (!tree_at(device, "busy_share"))
		return;
	if (!tree_at(device, "depth.device.mean")) {
		prose_note(doc, "I/O was outstanding %s of the time, at a mean depth of %s.",
			   FIGURE(TYPE_SHARE, device, "busy_share"),
			   FIGURE(TYPE_NUMBER, device, "depth.outstanding.mean"));
		return;
	}
	format_depth(queued, sizeof(queued), tree_at(device, "depth.queue"), "in the queue");
	format_depth(in_device, sizeof(in_device), tree_at(device, "depth.device"),
		     "in the device");
	if (tree_at(device, "depth.queue.mean"))
		prose_note(doc, "Busy %s of the time. Mean depth %s and %s.",
			   FIGURE(TYPE_SHARE, device, "busy_share"), queued, in_device);
	else
		prose_note(doc, "Busy %s of the time. Mean depth %s.",
			   FIGURE(TYPE_SHARE, device, "busy_share"), in_device);
}

static bool has_mix(const json_t *device)
{
	int64_t all = tree_integer(device, "totals.requests");

	return all > tree_integer(device, "counters.reads") &&
	       all > tree_integer(device, "counters.writes") &&
	       all > tree_integer(device, "counters.discards");
}

void show_load(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ NULL, "", TYPE_TEXT, 20 },
		{ NULL, "requests", TYPE_COUNT, 13 },
		{ NULL, "IOPS", TYPE_PER_SECOND, 11 },
		{ NULL, "data", TYPE_SECTORS, 11 },
		{ NULL, "throughput", TYPE_BYTES_PER_SECOND, 11 },
		{ NULL, "mean size", TYPE_BYTES, 11 },
		{ NULL, "errors", TYPE_COUNT, 9 },
		{ 0 },
	};
	json_t *operation;
	const char *op;

	if (tree_integer(device, "requests.seen") <= 0)
		return;
	prose_heading(doc, "Load");
	document_begin_table(doc, columns);
	json_object_foreach(tree_at(device, "operations"), op, operation)
		if (report_operation_occurred(operation))
			prose_operation(doc, op, operation, report_device_saw(device, "C"));
	if (has_mix(device) && json_is_number(tree_find(device, "iops")))
		prose_note(doc, "In all %s IOPS and %s.", FIGURE(TYPE_PER_SECOND, device, "iops"),
			   FIGURE(TYPE_BYTES_PER_SECOND, device, "bytes_per_second"));
	prose_depth(doc, device);
}

void show_party(struct document *doc, const json_t *row)
{
	markup_filter(doc, "party", tree_string(row, "party"), tree_string(row, "party"));
}

/* Text has one column for a lone thread's pid, or else the number of threads. */
static void show_pid_or_threads(struct document *doc, const json_t *row)
{
	if (!tree_integer(row, "pid"))
		document_print(doc, "-");
	else if (tree_integer(row, "threads") > 1)
		document_print(doc, "%s threads", FIGURE(TYPE_COUNT, row, "threads"));
	else
		document_print(doc, "%lld", (long long)tree_integer(row, "pid"));
}

void show_processes(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ "process", "", TYPE_TEXT, 16 },
		{ .title = "Process", .show = show_party, .cell = "party" },
		{ "pid", "pid", TYPE_INTEGER, 13, .show = show_pid_or_threads },
		{ "pid", NULL, TYPE_INTEGER, 0, "The busiest thread of that name", "PID" },
		{ "threads", NULL, TYPE_COUNT, .title = "Threads" },
		{ "requests", "requests", TYPE_COUNT, 13, .title = "Requests" },
		{ "share", "share", TYPE_SHARE, 7, .title = "Share", .show = show_share,
		  .cell = "share" },
		{ "sectors_read", "read", TYPE_SECTORS, 10, .title = "Read" },
		{ "sectors_written", "written", TYPE_SECTORS, 10, .title = "Written" },
		{ "sectors_discarded", NULL, TYPE_SECTORS, .title = "Discarded",
		  .is_optional = true },
		{ "mean_ns", "mean", TYPE_DURATION, 10, .title = "Mean time" },
		{ "max_ns", "max", TYPE_DURATION, 10, .title = "Max" },
		{ 0 },
	};
	int64_t others = tree_integer(device, TEXT_OR_HTML(doc, "process_count", "party_count"));

	if (!report_device_saw(device, "Q")) {
		markup(doc, "<p class=\"note\">Without Q events, the processes are unknown.</p>\n");
		return;
	}
	if (tree_size(device, "processes"))
		prose_heading(doc, "Processes");
	markup_source(doc, "parties");
	others -= (int64_t)document_table(
		doc, columns, tree_at(device, TEXT_OR_HTML(doc, "processes", "parties")),
		MAX_TEXT_PROCESSES);
	if (others <= 0)
		return;
	markup(doc, "<div class=\"whole-only\">");
	document_note(doc, "And %s more%s `ioparse top` lists them all.", format_count(others).text,
		      TEXT_OR_HTML(doc, ";", ":"));
	markup(doc, "</div>");
}

void show_start(struct document *doc, const json_t *row)
{
	document_print(doc, "%s", format_moment(doc->root, tree_integer(row, "start_ns")).text);
}

static void show_op(struct document *doc, const json_t *request)
{
	const char *op = tree_string(request, "op");

	if (document_is_html(doc))
		markup_filter(doc, "op", op, op);
	else
		document_print(doc, "%s", strcmp(op, "passthrough") ? op : "command");
}

static void show_size(struct document *doc, const json_t *request)
{
	document_print(doc, "%s",
		       tree_integer(request, "sectors") ? FIGURE(TYPE_SECTORS, request, "sectors")
							: "-");
}

static void show_error(struct document *doc, const json_t *request)
{
	int64_t code = tree_integer(request, "error");

	document_print(doc, "%s", code ? strerror((int)(code < 0 ? -code : code)) : "-");
}

static void show_time_bar(struct document *doc, const json_t *request)
{
	markup_time_bar(doc, tree_number(request, "queue_ns"), tree_number(request, "service_ns"),
			tree_number(request, "flush_ns"));
}

/* Both tables of requests begin with these columns. Only one has room for the sector in text. */
/* clang-format off */
#define REQUEST_COLUMNS(show_id, sector_heading) \
	{ "id", "id", TYPE_INTEGER, 10, .title = "ID", .show = (show_id), .cell = "request" }, \
	{ "start_ns", "began", TYPE_TIME, 12, .title = "Began", .show = show_start, \
	  .cell = "moment" }, \
	{ "op", "op", TYPE_TEXT, 7, .title = "Op", .show = show_op, .cell = "op" }, \
	{ "sectors", "size", TYPE_SECTORS, 8, .show = show_size }, \
	{ "process", "process", TYPE_TEXT, 16 }, \
	{ "party", .title = "Process", .show = show_party, .cell = "party" }, \
	{ "sector", sector_heading, TYPE_INTEGER, 13, .title = "Sector" }, \
	{ "sectors", NULL, TYPE_SECTORS, .title = "Size" }
/* clang-format on */

void show_slowest(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		REQUEST_COLUMNS(show_request_link, NULL),
		{ "requeues", NULL, TYPE_COUNT, .title = "Requeues", .is_optional = true },
		{ "total_ns", "total", TYPE_DURATION, 8, .title = "Total", .is_optional = true },
		{ "queue_ns", "queue", TYPE_DURATION, 8, .title = "Queue", .is_optional = true },
		{ "service_ns", "service", TYPE_DURATION, 8, .title = "Service",
		  .is_optional = true },
		{ "flush_ns", "flush", TYPE_DURATION, 8, .title = "Flush", .is_optional = true },
		{ "error", .title = "Error", .show = show_error, .is_optional = true },
		{ .title = "Where the time went", .show = show_time_bar, .cell = "split" },
		{ 0 },
	};
	const char *command = tree_string(device, "explain_command");

	if (!tree_size(device, "slowest"))
		return;
	prose_heading(doc, "Slowest requests");
	markup_source(doc, "slowest");
	document_table(doc, columns, tree_at(device, "slowest"), MAX_TEXT_SLOWEST);
	prose_line(doc, PROSE_INDENT "$ ", command);
}

static void show_unfinished(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		REQUEST_COLUMNS(NULL, "sector"),
		{ "requeues", NULL, TYPE_COUNT, .title = "Requeues", .is_optional = true },
		{ "age_ns", "age", TYPE_DURATION, 8, .title = "Age" },
		{ "stage", "last stage", TYPE_TEXT, 12, .title = "Last stage" },
		{ 0 },
	};
	const json_t *rows = tree_at(device, "unfinished");
	bool young = tree_integer(json_array_get(rows, 0), "age_ns") <=
		     tree_integer(report_device_latency(device), "max");
	int64_t others = tree_integer(device, "requests.unfinished");

	if (!json_array_size(rows) || !report_device_saw(device, "C"))
		return;
	prose_heading(doc, "Unfinished when the trace ended");
	markup(doc, "<details class=\"whole-only\"><summary>The oldest requests unfinished when "
		    "the trace ended</summary>\n");
	others -= (int64_t)document_table(doc, columns, rows,
					  young ? MAX_TEXT_YOUNG : MAX_TEXT_UNFINISHED);
	markup(doc, "</details>\n");
	if (others > 0)
		prose_note(doc, "And %s younger; `ioparse requests --unfinished` lists them all.",
			   format_count(others).text);
	if (young)
		prose_note(doc, "None is older than the slowest that finished, as is normal when a "
				"capture stops.");
}

static void prose_outcomes(struct document *doc, const char *lead, const json_t *outcomes,
			   const char *sum_key)
{
	if (tree_integer(outcomes, sum_key) > 0)
		prose_paragraph(doc, EMPHASIS_NONE, lead,
				"%s %s: %s completed, %s unfinished, %s lost",
				FIGURE(TYPE_COUNT, outcomes, sum_key), sum_key,
				FIGURE(TYPE_COUNT, outcomes, "completed"),
				FIGURE(TYPE_COUNT, outcomes, "unfinished"),
				FIGURE(TYPE_COUNT, outcomes, "lost"));
}

static void prose_accounting(struct document *doc, const json_t *device)
{
	if (!report_device_saw(device, "C"))
		return;
	prose_heading(doc, "Accounting");
	prose_outcomes(doc, "  bios      ", tree_at(device, "bios"), "queued");
	prose_outcomes(doc, "  requests  ", tree_at(device, "requests"), "seen");
	prose_paragraph(doc, EMPHASIS_NONE, "  events    ", "splits %s, requeues %s, orphans %s",
			FIGURE(TYPE_COUNT, device, "splits"),
			FIGURE(TYPE_COUNT, device, "requeues"),
			FIGURE(TYPE_COUNT, device, "orphans"));
	if (tree_integer(device, "orphans_at_start") > 0)
		prose_note(doc,
			   "Of the orphans, %s came from I/O that began before the capture, which "
			   "is normal.",
			   FIGURE(TYPE_COUNT, device, "orphans_at_start"));
	if (tree_integer(device, "pushed_out") > 0)
		prose_note(doc, "Of the lost requests, %s were dropped to bound memory.",
			   FIGURE(TYPE_COUNT, device, "pushed_out"));
}

/* HTML has the counts as a table of one row, and text has them as sentences. */
void show_accounting(struct document *doc, const json_t *device)
{
	static const struct column columns[] = {
		{ "bios.queued", NULL, TYPE_COUNT, .title = "Bios" },
		{ "requests.seen", NULL, TYPE_COUNT, 0,
		  "With cache flushes and passthrough commands", "Requests" },
		{ "requests.completed", NULL, TYPE_COUNT, .title = "Completed" },
		{ "requests.unfinished", NULL, TYPE_COUNT, .title = "Unfinished" },
		{ "requests.lost", NULL, TYPE_COUNT, .title = "Lost" },
		{ "errors", NULL, TYPE_COUNT, .title = "Failed" },
		{ "splits", NULL, TYPE_COUNT, .title = "Splits" },
		{ "requeues", NULL, TYPE_COUNT, .title = "Requeues" },
		{ "orphans", NULL, TYPE_COUNT, .title = "Unmatched events" },
		{ 0 },
	};

	if (document_is_html(doc)) {
		markup_source(doc, "device");
		document_begin_table(doc, columns);
		document_row(doc, NULL, device);
		document_end_table(doc);
	}
	show_unfinished(doc, device);
	prose_accounting(doc, device);
	if (tree_at(device, "reconciliation.summary"))
		markup(doc, "<p class=\"of-whole\">%s</p>\n",
		       tree_string(device, "reconciliation.summary"));
	markup_settings(doc, device);
}
