/* The devices side by side, and the stack that they form. */
#include "analyze/views/report/layout/layout.h"

#define MAX_TEXT_DEPTH 8
#define MAX_BYPASSED_NAMED 4

void show_device_name(struct document *doc, const json_t *device)
{
	if (!document_is_html(doc)) {
		document_print(doc, "%s", report_device_title(device));
		return;
	}
	markup(doc, "<span data-filter=\"device\" data-choice=\"%s\">",
	       tree_string(device, "device"));
	markup_device(doc, device);
	markup(doc, "</span>");
}

static void show_time_shares(struct document *doc, const json_t *device)
{
	markup_time_bar(doc, tree_number(device, "time_shares.queue"),
			tree_number(device, "time_shares.service"),
			tree_number(device, "time_shares.flush"));
}

/* A row is a device with one more key, "latency". */
static const struct column device_columns[] = {
	{ NULL, "", TYPE_TEXT, 16, .title = "Device", .show = show_device_name },
	{ "totals.requests", "requests", TYPE_COUNT, 12,
	  "Reads, writes and discards that completed", "Requests" },
	{ "iops", "IOPS", TYPE_PER_SECOND, 9, .title = "IOPS" },
	{ "bytes_per_second", "throughput", TYPE_BYTES_PER_SECOND, 11, .title = "Throughput" },
	{ "busy_share", "busy", TYPE_SHARE, 6, .title = "Busy" },
	{ "errors", NULL, TYPE_COUNT, .title = "Failed", .is_optional = true },
	{ "latency.mean", "mean", TYPE_DURATION, 9, .title = "Mean time" },
	{ "latency.p50", NULL, TYPE_DURATION, .title = "p50" },
	{ "latency.p99", "p99", TYPE_DURATION, 9, .title = "p99" },
	{ "latency.max", NULL, TYPE_DURATION, .title = "Max" },
	{ "time_shares.queue", "queue", TYPE_SHARE, 6 },
	{ "time_shares.service", "device", TYPE_SHARE, 6 },
	{ "time_shares.flush", "flush", TYPE_SHARE, 5 },
	{ .title = "Where the time went", .show = show_time_shares, .cell = "split" },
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
		markup(doc,
		       "<span aria-hidden=\"true\" style=\"margin-left:%.1fem\">&#9492; </span>",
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
	if (tree_is_true(row, "traced") || !document_is_html(doc))
		show_device_name(doc, row);
	else
		markup_device(doc, row);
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

/* Returns how many of the device's requests did not come from a layer above it. */
static int64_t count_direct(const json_t *stack, const json_t *device)
{
	int64_t from_above = 0;
	const json_t *layer;
	size_t i;

	json_array_foreach(stack, i, layer)
		if (tree_integer(layer, "depth") &&
		    json_equal(tree_at(layer, "device"), tree_at(device, "device")))
			from_above += tree_integer(layer, "requests");
	return from_above ? tree_integer(device, "totals.requests") - from_above : 0;
}

static void explain_stack(struct document *doc)
{
	const json_t *device;
	size_t i, named = 0;
	bool splits = false;

	document_note(doc, "\"Added here\" is a layer's mean time less that of the layers beneath. "
			   "A lower layer's row counts only what came from the layer above.");
	markup(doc, "<div class=\"whole-only\">");
	json_array_foreach(tree_at(doc->root, "devices"), i, device) {
		int64_t direct = count_direct(tree_at(doc->root, "stack"), device);

		splits |= tree_find(device, "added_ns") && tree_integer(device, "splits") > 0;
		if (direct > 0 && named++ < MAX_BYPASSED_NAMED)
			document_note(doc, "%s also had %s request%s sent to it directly%s.",
				      report_device_title(device), format_count(direct).text,
				      direct == 1 ? "" : "s",
				      named == 1 ? ", as an array's own metadata is" : "");
	}
	markup(doc, "</div>");
	if (splits)
		document_note(
			doc,
			"A layer adds its time to whole bios, but mean time is over their pieces.");
}

static void show_stack(struct document *doc)
{
	if (!tree_size(doc->root, "stack"))
		return;
	prose_heading(doc, "Stack");
	markup_source(doc, "stack");
	document_table(doc, stack_columns, tree_at(doc->root, "stack"), ALL_ROWS);
	explain_stack(doc);
}

static void move_row(json_t **rows, json_t *unlisted, const char *label)
{
	json_t *device = json_object_get(unlisted, label), *row = json_copy(device);

	if (!device)
		return;
	tree_add(&row, "latency", json_incref((json_t *)report_device_latency(device)));
	tree_append(rows, row);
	json_object_del(unlisted, label);
}

/* The layers of stacks come first, from the top down, and then the other devices by number. */
static json_t *list_devices(const json_t *report)
{
	json_t *rows = json_array(), *unlisted = json_object(), *item;
	size_t i;

	json_array_foreach(tree_at(report, "devices"), i, item)
		tree_add(&unlisted, tree_string(item, "device"), json_incref(item));
	json_array_foreach(tree_at(report, "stack"), i, item)
		move_row(&rows, unlisted, tree_string(item, "device"));
	json_array_foreach(tree_at(report, "devices"), i, item)
		move_row(&rows, unlisted, tree_string(item, "device"));
	json_decref(unlisted);
	return rows;
}

void show_devices(struct document *doc)
{
	const json_t *totals = tree_at(doc->root, "totals");

	if (tree_size(doc->root, "devices") > 1 || document_is_html(doc)) {
		json_t *rows = list_devices(doc->root);

		prose_heading(doc, "Devices");
		markup_source(doc, "devices");
		document_table(doc, device_columns, rows, ALL_ROWS);
		json_decref(rows);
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
