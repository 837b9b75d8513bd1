/* Several devices at a glance: side by side, and as the tree that they form. */
#include <stdio.h>
#include <string.h>

#include "render/caption.h"
#include "render/report/parts.h"

#define DEEPEST_DRAWN 8

void render_overview(struct output *output, const json_t *root)
{
	static const int widths[] = { -16, 12, 9, 11, 6, 9, 9, 6, 6, 5, 0 };
	const json_t *devices = json_at(root, "devices"), *device;
	size_t i;

	if (json_array_size(devices) < 2)
		return;
	prose_heading(output, "Devices");
	prose_header(output, widths,
		     CELLS("", "requests", "IOPS", "throughput", "busy", "mean", "p99", "queue",
			   "device", "flush"));
	json_array_foreach(devices, i, device)
		prose_row(output, widths,
			  CELLS(report_device_title(device),
				FIGURE("count", device, "totals.requests"),
				FIGURE("per_second", device, "iops"),
				FIGURE("bytes_per_second", device, "bytes_per_second"),
				FIGURE("share", device, "busy_share"),
				FIGURE("ns", report_device_latency(device), "mean"),
				FIGURE("ns", report_device_latency(device), "p99"),
				FIGURE("share", device, "time_shares.queue"),
				FIGURE("share", device, "time_shares.service"),
				FIGURE("share", device, "time_shares.flush")));
	prose_note(output,
		   "In all, counting each I/O once: %s read in %s requests, %s written in %s.",
		   FIGURE("sectors", root, "totals.sectors_read"),
		   FIGURE("count", root, "totals.reads"),
		   FIGURE("sectors", root, "totals.sectors_written"),
		   FIGURE("count", root, "totals.writes"));
}

/* Whether another branch leaves the same parent at `depth`, below row `at`. */
static bool branch_follows(const json_t *rows, size_t at, int64_t depth)
{
	while (++at < json_array_size(rows)) {
		int64_t next = json_integer_at(json_array_get(rows, at), "depth");

		if (next <= depth)
			return next == depth;
	}
	return false;
}

static void draw_branches(char *target, const json_t *rows, size_t at)
{
	int64_t depth = MIN(json_integer_at(json_array_get(rows, at), "depth"), DEEPEST_DRAWN);

	*target = '\0';
	for (int64_t level = 1; level < depth; level++)
		target = stpcpy(target, branch_follows(rows, at, level) ? "|  " : "   ");
	if (depth)
		stpcpy(target, branch_follows(rows, at, depth) ? "|- " : "`- ");
}

static void render_layer(struct output *output, const int *widths, const json_t *rows, size_t at)
{
	const json_t *row = json_array_get(rows, at);
	const char *partition =
		json_string_at(row, "partition_name") ?: json_string_at(row, "partition");
	char branches[3 * DEEPEST_DRAWN + 1], label[256];

	draw_branches(branches, rows, at);
	snprintf(label, sizeof(label), "%s%s%s%s%s", branches, report_device_title(row),
		 partition ? ", through partition " : "", partition ?: "",
		 json_is_true(json_at(row, "traced")) ? "" : " (not traced)");
	prose_row(output, widths,
		  CELLS(label, FIGURE("count", row, "requests"), FIGURE("ns", row, "mean_ns"),
			FIGURE("ns", row, "added_ns")));
}

void render_stack(struct output *output, const json_t *root)
{
	static const int widths[] = { -48, 12, 12, 12, 0 };
	const json_t *rows = json_at(root, "stack");

	if (!json_array_size(rows))
		return;
	prose_heading(output, "Stack");
	prose_header(output, widths, CELLS("", "requests", "mean time", "added here"));
	for (size_t i = 0; i < json_array_size(rows); i++)
		render_layer(output, widths, rows, i);
	if (caption_stack(root))
		prose_note(output, "%s", caption_stack(root));
}
