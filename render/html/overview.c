/* The devices at a glance: side by side, and as the stack that they form. */
#include "render/caption.h"
#include "render/html/parts.h"

static void cell_latency(struct output *output, const json_t *report, const json_t *device)
{
	const json_t *latency = report_device_latency(device);

	(void)report;
	markup(output, "%s / %s / %s", FIGURE("ns", latency, "p50"), FIGURE("ns", latency, "p99"),
	       FIGURE("ns", latency, "max"));
}

static void cell_time_shares(struct output *output, const json_t *report, const json_t *shares)
{
	(void)report;
	html_time_bar(output, json_number_at(shares, "queue"), json_number_at(shares, "service"),
		      json_number_at(shares, "flush"));
}

static void cell_layer(struct output *output, const json_t *report, const json_t *row)
{
	const char *partition =
		json_string_at(row, "partition_name") ?: json_string_at(row, "partition");
	int depth = (int)json_integer_at(row, "depth");

	(void)report;
	if (depth > 0)
		markup(output, "<span style=\"margin-left:%.1fem\">&#9492; </span>",
		       1.2 * (depth - 1));
	markup_device(output, row);
	if (partition)
		markup(output, ", through partition %s", partition);
	if (!json_is_true(json_at(row, "traced")))
		markup(output, ", not traced");
}

static const struct html_column device_columns[] = {
	{ "Device", .draw = cell_device },
	{ "Requests", "totals.requests", "count" },
	{ "IOPS", "iops", "per_second" },
	{ "Throughput", "bytes_per_second", "bytes_per_second" },
	{ "Busy", "busy_share", "share" },
	{ "Failed", "errors", "count", .optional = true },
	{ "Latency p50 / p99 / max", NULL, "ns", cell_latency },
	{ "Where the time went", "time_shares", NULL, cell_time_shares },
	{ 0 },
};

static const struct html_column stack_columns[] = {
	{ "Stack", .draw = cell_layer },
	{ "Requests", "requests", "count" },
	{ "Mean time", "mean_ns", "ns" },
	{ "Added here", "added_ns", "ns" },
	{ 0 },
};

void html_overview(struct output *output, const json_t *report)
{
	markup(output, "<section id=\"overview\"><h2>Queue or device?</h2>\n<p>%s</p>\n",
	       json_string_at(report, "verdict.summary"));
	if (json_at(report, "verdict.exception"))
		markup(output, "<p>%s</p>\n", json_string_at(report, "verdict.exception"));
	html_table(output, report, device_columns, json_at(report, "devices"));
	html_table(output, report, stack_columns, json_at(report, "stack"));
	if (caption_stack(report))
		markup(output, "<p class=\"note\">%s</p>\n", caption_stack(report));
	markup(output, "</section>\n");
}
