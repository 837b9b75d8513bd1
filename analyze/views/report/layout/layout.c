/* The order of the report's parts, and the columns of its CSV. */
#include "analyze/views/report/layout/layout.h"

#include "analyze/views/charts/charts.h"
#include "analyze/views/report/spans.h"
#include "analyze/views/waits/waits.h"
#include "analyze/views/workload/workload.h"

enum {
	TEXT = 1 << FORMAT_TEXT,
	HTML = 1 << FORMAT_HTML,
};

static void note_selected_seeks(struct document *doc)
{
	markup(doc, "<p class=\"note selected-only\">A seek counts for the I/O that made it, "
		    "whoever had the one before. Runs and regions are known only for the whole "
		    "trace.</p>");
}

static void note_selected_slowest(struct document *doc)
{
	markup(doc, "<p class=\"note selected-only\">%s</p>",
	       tree_find_string(doc->root, "slices.notes.slowest"));
}

/*
 * Text shows the parts about the whole trace, and then a chapter for each device. HTML shows the
 * parts in this order, and makes each part about devices a section that covers all of them.
 */
static const struct report_part {
	unsigned formats;
	void (*of_trace)(struct document *doc);
	void (*of_device)(struct document *doc, const json_t *device);
	const char *id, *title; /* These name the HTML section. */
	const char *needs;      /* The section has a device only if this count is positive. */
	/* This says how the section's figures differ for a selection. */
	void (*in_selection)(struct document *doc);
} parts[] = {
	{ TEXT | HTML, show_head },
	{ TEXT, show_waits },
	{ TEXT, show_verdict },
	{ TEXT | HTML, show_findings },
	{ HTML, show_page_waits },
	{ HTML, show_verdict },
	{ TEXT | HTML, show_devices },
	{ HTML, show_timeline },
	{ TEXT, NULL, show_introduction },
	{ TEXT, NULL, show_load },
	{ TEXT | HTML, NULL, show_times, "stages", "Stages", "requests.seen" },
	{ TEXT | HTML, NULL, show_histograms, "histograms", "Histograms", "requests.completed" },
	{ TEXT | HTML, NULL, show_sizes, "merges", "Sizes and merges", "requests.seen" },
	{ TEXT | HTML, NULL, show_seeks, "seeks", "Seeks", "requests.seen", note_selected_seeks },
	{ TEXT | HTML, NULL, show_processes, "processes", "Processes", "requests.seen" },
	{ TEXT, NULL, show_delays },
	{ HTML, show_all_delays },
	{ HTML, show_dirtiers },
	{ TEXT | HTML, show_files },
	{ TEXT, show_dirtiers },
	{ TEXT | HTML, NULL, show_slowest, "slowest", "Slowest requests", "requests.completed",
	  note_selected_slowest },
	{ HTML, show_longest_waits },
	{ HTML, show_flame_graphs },
	{ HTML, show_cache_sizes },
	{ TEXT | HTML, NULL, show_accounting, "accounting", "Accounting and settings",
	  "requests.seen" },
	{ HTML, show_explanations },
	{ HTML, show_slices },
};

static void show_section(struct document *doc, const struct report_part *part)
{
	struct device_order order = report_device_order(doc->root);
	const json_t *device;
	size_t shown = 0;

	for (size_t i = 0; (device = device_order_at(&order, i)); i++) {
		if (!device_has_charts(device) || tree_integer(device, part->needs) <= 0)
			continue;
		if (!shown++)
			document_section(doc, part->id, part->title);
		markup_begin_device(doc, device, "part", json_array_size(order.devices) > 1);
		part->of_device(doc, device);
		markup_end_device(doc, json_array_size(order.devices) > 1);
	}
	if (!shown)
		return;
	markup(doc, "<p class=\"note without-device\">The page has no details of this device. "
		    "<code>--device</code> makes a page that has.</p>");
	if (part->in_selection)
		part->in_selection(doc);
	document_end_section(doc, NULL);
}

static void show_chapters(struct document *doc)
{
	struct device_order order = report_device_order(doc->root);
	const json_t *device;

	for (size_t place = 0; (device = device_order_at(&order, place)); place++)
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
			if (parts[i].formats & TEXT && parts[i].of_device)
				parts[i].of_device(doc, device);
}

static void show_report(struct document *doc)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!(parts[i].formats & 1u << doc->format))
			continue;
		if (parts[i].of_trace)
			parts[i].of_trace(doc);
		else if (document_is_html(doc))
			show_section(doc, &parts[i]);
	}
	if (!document_is_html(doc)) {
		show_chapters(doc);
		show_warnings(doc);
	}
}

#define SPAN_COLUMN(span, figure, help)                                                            \
	{ span "_" figure "_ns",                                                                   \
	  NULL,                                                                                    \
	  TYPE_DURATION,                                                                           \
	  0,                                                                                       \
	  "The " figure " of " help,                                                               \
	  .path = "latency_ns." span "." figure },
#define TIME_COLUMNS(id, span, title)                                                              \
	SPAN_COLUMN(span, "min", span " time")                                                     \
	SPAN_COLUMN(span, "mean", span " time")                                                    \
	SPAN_COLUMN(span, "p50", span " time")                                                     \
	SPAN_COLUMN(span, "p90", span " time")                                                     \
	SPAN_COLUMN(span, "p99", span " time")                                                     \
	SPAN_COLUMN(span, "p999", span " time")                                                    \
	SPAN_COLUMN(span, "max", span " time")
#define STAGE_COLUMNS(id, span, name, meaning, time)                                               \
	SPAN_COLUMN(span, "mean", "a stage: " meaning) SPAN_COLUMN(span, "p99", "a stage: " meaning)

/* The first columns come from the device, the next from its counts, and the rest from either. */
enum {
	OP_COLUMN = 2,
	COUNT_COLUMNS_END = 6,
};

/* A figure is null if the trace cannot tell it, or if it is known only for the whole device. */
/* clang-format off */
static const struct column columns[] = {
	{ "device", NULL, TYPE_TEXT, 0, "The device's major and minor numbers" },
	{ "name", NULL, TYPE_TEXT, 0, "The device's name; null if unknown" },
	{ "op", NULL, TYPE_TEXT, 0, "The operation, or \"all\" for the whole device" },
	{ "requests", NULL, TYPE_COUNT, 0, "Requests that completed" },
	{ "sectors", NULL, TYPE_SECTORS, 0, "Sectors that completed" },
	{ "merges", NULL, TYPE_COUNT, 0, "Merges of bios and of requests" },
	{ "errors", NULL, TYPE_COUNT, 0, "Requests that failed" },
	{ "iops", NULL, TYPE_PER_SECOND, 0, "Requests completed per second" },
	{ "bytes_per_second", NULL, TYPE_BYTES_PER_SECOND, 0, "Bytes completed per second" },
	{ "bio_mean_bytes", NULL, TYPE_BYTES, 0, "Mean size of a bio", .path = "bio_bytes.mean" },
	{ "request_mean_bytes", NULL, TYPE_BYTES, 0, "Mean size of a request",
	  .path = "request_bytes.mean" },
	REPORT_TIMES(TIME_COLUMNS)
	REPORT_STAGES(STAGE_COLUMNS)
	{ "busy_share", NULL, TYPE_SHARE, 0, "Share of the time that the device had work" },
	{ "queue_depth", NULL, TYPE_NUMBER, 0, "Mean number of requests in the queue",
	  .path = "depth.queue.mean" },
	{ "device_depth", NULL, TYPE_NUMBER, 0, "Mean number of requests in the device",
	  .path = "depth.device.mean" },
	{ "queued_sequential_share", NULL, TYPE_SHARE, 0, "Sequential share, as submitted",
	  .path = "seeks.queued.sequential_share" },
	{ "issued_sequential_share", NULL, TYPE_SHARE, 0, "Sequential share, as issued",
	  .path = "seeks.issued.sequential_share" },
	{ "issued_seek_p50_sectors", NULL, TYPE_SECTORS, 0, "Median seek distance, as issued",
	  .path = "seeks.issued.distance_sectors.p50" },
	{ "splits", NULL, TYPE_COUNT, 0, "Times that a bio was split" },
	{ "requeues", NULL, TYPE_COUNT, 0, "Times that a request went back to the queue" },
	{ "unfinished", NULL, TYPE_COUNT, 0, "Requests in flight when the trace ended",
	  .path = "requests.unfinished" },
	{ "lost", NULL, TYPE_COUNT, 0, "Requests whose end is missing", .path = "requests.lost" },
	{ "orphans", NULL, TYPE_COUNT, 0, "Events that matched no request" },
};
/* clang-format on */

/* `figures` is the device itself, or one of its operations. */
static int add_row(struct table *table, const json_t *device, const char *op, const json_t *figures)
{
	const json_t *counts = figures == device ? tree_at(device, "totals") : figures;
	struct value values[ARRAY_SIZE(columns)] = { [OP_COLUMN] = value_text(op) };

	for (size_t i = 0; i < OP_COLUMN; i++)
		values[i] = column_value(&columns[i], device);
	for (size_t i = OP_COLUMN + 1; i < COUNT_COLUMNS_END; i++)
		values[i] = column_value(&columns[i], counts);
	/* An operation lacks some keys. The device has them all, so its row finds a wrong one. */
	for (size_t i = COUNT_COLUMNS_END; i < ARRAY_SIZE(columns); i++)
		if (figures == device || tree_find(figures, columns[i].path ?: columns[i].key))
			values[i] = column_value(&columns[i], figures);
	return table_add(table, values);
}

/* Each device has a row, followed by one for each operation that it had. */
static int add_rows(struct table *table, const json_t *root)
{
	json_t *device, *operation;
	const char *op;
	int result = 0;
	size_t i;

	json_array_foreach(tree_at(root, "devices"), i, device) {
		result = result ?: add_row(table, device, "all", device);
		json_object_foreach(tree_at(device, "operations"), op, operation)
			if (!result && report_operation_occurred(operation))
				result = add_row(table, device, op, operation);
	}
	return result;
}

const struct layout report_layout = { show_report, columns, ARRAY_SIZE(columns), add_rows };
