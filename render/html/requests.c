/* Whose requests a device had, which were slowest, and what became of them all. */
#include <string.h>

#include "render/html/parts.h"

void html_processes(struct output *output, const json_t *report, const json_t *device)
{
	static const struct html_column columns[] = {
		{ "Process", "process" },
		{ "PID", "pid", "count", cell_digits },
		{ "Threads", "threads", "count" },
		{ "Requests", "requests", "count" },
		{ "Share", "share", "share", cell_share_bar },
		{ "Read", "sectors_read", "sectors" },
		{ "Written", "sectors_written", "sectors" },
		{ "Discarded", "sectors_discarded", "sectors", .optional = true },
		{ "Mean time", "mean_ns", "ns" },
		{ "Max", "max_ns", "ns" },
		{ 0 },
	};
	const json_t *rows = json_at(device, "processes");
	int64_t others = json_integer_at(device, "process_count") - (int64_t)json_array_size(rows);

	if (!report_device_saw(device, "Q")) {
		markup(output,
		       "<p class=\"note\">Without Q events, the processes are unknown.</p>\n");
		return;
	}
	html_table(output, report, columns, rows);
	if (others > 0)
		markup(output,
		       "<p class=\"note\">And %s more: <code>ioparse top</code> lists them "
		       "all.</p>\n",
		       format_count(others).text);
}

static void cell_times(struct output *output, const json_t *report, const json_t *row)
{
	(void)report;
	html_time_bar(output, json_number_at(row, "queue_ns"), json_number_at(row, "service_ns"),
		      json_number_at(row, "flush_ns"));
}

static void cell_error(struct output *output, const json_t *report, const json_t *value)
{
	json_int_t code = json_integer_value(value);

	(void)report;
	markup(output, "%s", code ? strerror((int)(code < 0 ? -code : code)) : "-");
}

#define REQUEST_COLUMNS                                                                            \
	{ "ID", "id", "count", cell_digits }, { "Began", "start_ns", "ns", cell_moment },          \
		{ "Op", "op" }, { "Process", "process" },                                          \
		{ "Sector", "sector", "count", cell_digits }, { "Size", "sectors", "sectors" },    \
	{                                                                                          \
		"Requeues", "requeues", "count", .optional = true                                  \
	}

void html_slowest(struct output *output, const json_t *report, const json_t *device)
{
	static const struct html_column columns[] = {
		REQUEST_COLUMNS,
		{ "Total", "total_ns", "ns", .optional = true },
		{ "Queue", "queue_ns", "ns", .optional = true },
		{ "Service", "service_ns", "ns", .optional = true },
		{ "Flush", "flush_ns", "ns", .optional = true },
		{ "Error", "error", NULL, cell_error, .optional = true },
		{ "", .draw = cell_times },
		{ 0 },
	};

	html_table(output, report, columns, json_at(device, "slowest"));
	if (json_at(device, "explain_command"))
		markup(output, "<p class=\"note\"><code>%s</code> says why.</p>\n",
		       json_string_at(device, "explain_command"));
}

static void draw_unfinished(struct output *output, const json_t *report, const json_t *device)
{
	static const struct html_column columns[] = {
		REQUEST_COLUMNS,
		{ "Age", "age_ns", "ns" },
		{ "Last stage", "stage" },
		{ 0 },
	};
	const json_t *rows = json_at(device, "unfinished");

	if (!json_array_size(rows) || !report_device_saw(device, "C"))
		return;
	markup(output, "<details><summary>The oldest requests unfinished when the trace ended"
		       "</summary>\n");
	html_table(output, report, columns, rows);
	markup(output, "</details>\n");
}

void html_accounting(struct output *output, const json_t *report, const json_t *device)
{
	static const struct html_column columns[] = {
		{ "Bios", "bios.queued", "count" },
		{ "Requests", "requests.seen", "count" },
		{ "Completed", "requests.completed", "count" },
		{ "Unfinished", "requests.unfinished", "count" },
		{ "Lost", "requests.lost", "count" },
		{ "Failed", "errors", "count" },
		{ "Splits", "splits", "count" },
		{ "Requeues", "requeues", "count" },
		{ "Unmatched events", "orphans", "count" },
		{ 0 },
	};
	struct html_table table = { output, report, columns };

	html_table_row(&table, NULL, device);
	html_table_end(&table);
	draw_unfinished(output, report, device);
	html_device_context(output, device);
}
