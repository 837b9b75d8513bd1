/* How much a device did, for whom, and what became of it. */
#include <stdio.h>
#include <string.h>

#include "render/report/parts.h"

#define PROCESSES_SHOWN 8

static const int load_widths[] = { -20, 13, 11, 11, 11, 11, 9, 0 };

/* With no C in the trace, what was seen stands in for what completed. */
static void render_operation(struct output *output, const char *op, const json_t *operation,
			     bool completes)
{
	bool has_data = json_integer_at(operation, "sectors") > 0;
	bool moves_data = has_data && strcmp(op, "discard") != 0;

	prose_row(
		output, load_widths,
		CELLS(op, FIGURE("count", operation, completes ? "requests" : "seen"),
		      FIGURE("per_second", operation, "iops"),
		      has_data ? FIGURE("sectors", operation, "sectors") : "-",
		      moves_data ? FIGURE("bytes_per_second", operation, "bytes_per_second") : "-",
		      FIGURE("bytes", operation, "request_bytes.mean"),
		      completes ? FIGURE("count", operation, "errors") : "-"));
}

static void describe_depth(char *target, size_t size, const json_t *depth, const char *place)
{
	if (json_at(depth, "max"))
		snprintf(target, size, "%s %s (peak %s)", FIGURE("number", depth, "mean"), place,
			 FIGURE("count", depth, "max"));
	else
		snprintf(target, size, "%s %s", FIGURE("number", depth, "mean"), place);
}

static void render_depth(struct output *output, const json_t *device)
{
	char queued[128], in_device[128];

	if (!json_at(device, "busy_share"))
		return;
	if (!json_at(device, "depth.device.mean")) {
		prose_note(output, "I/O was outstanding %s of the time, at a mean depth of %s.",
			   FIGURE("share", device, "busy_share"),
			   FIGURE("number", device, "depth.outstanding.mean"));
		return;
	}
	describe_depth(queued, sizeof(queued), json_at(device, "depth.queue"), "in the queue");
	describe_depth(in_device, sizeof(in_device), json_at(device, "depth.device"),
		       "in the device");
	if (json_at(device, "depth.queue.mean"))
		prose_note(output, "Busy %s of the time. Mean depth %s and %s.",
			   FIGURE("share", device, "busy_share"), queued, in_device);
	else
		prose_note(output, "Busy %s of the time. Mean depth %s.",
			   FIGURE("share", device, "busy_share"), in_device);
}

static bool has_mix(const json_t *device)
{
	int64_t all = json_integer_at(device, "totals.requests");

	return all > json_integer_at(device, "counters.reads") &&
	       all > json_integer_at(device, "counters.writes") &&
	       all > json_integer_at(device, "counters.discards");
}

void render_load(struct output *output, const json_t *device)
{
	json_t *operation;
	const char *op;

	if (json_integer_at(device, "requests.seen") <= 0)
		return;
	prose_heading(output, "Load");
	prose_header(output, load_widths,
		     CELLS("", "requests", "IOPS", "data", "throughput", "mean size", "errors"));
	json_object_foreach(json_at(device, "operations"), op, operation)
		if (report_operation_occurred(operation))
			render_operation(output, op, operation, report_device_saw(device, "C"));
	if (has_mix(device))
		prose_note(output, "In all %s IOPS and %s.", FIGURE("per_second", device, "iops"),
			   FIGURE("bytes_per_second", device, "bytes_per_second"));
	render_depth(output, device);
}

static void render_process(struct output *output, const int *widths, const json_t *row)
{
	char threads[48];

	if (json_integer_at(row, "threads") > 1)
		snprintf(threads, sizeof(threads), "%s threads", FIGURE("count", row, "threads"));
	else
		snprintf(threads, sizeof(threads), "%lld", (long long)json_integer_at(row, "pid"));
	prose_row(output, widths,
		  CELLS(json_string_at(row, "process") ?: "(unknown)",
			json_integer_at(row, "pid") ? threads : "-",
			FIGURE("count", row, "requests"), FIGURE("share", row, "share"),
			FIGURE("sectors", row, "sectors_read"),
			FIGURE("sectors", row, "sectors_written"), FIGURE("ns", row, "mean_ns"),
			FIGURE("ns", row, "max_ns")));
}

void render_processes(struct output *output, const json_t *device)
{
	static const int widths[] = { -16, 13, 13, 7, 10, 10, 10, 10, 0 };
	const json_t *rows = json_at(device, "processes");
	int64_t others = json_integer_at(device, "process_count") - PROCESSES_SHOWN;

	if (!json_array_size(rows) || !report_device_saw(device, "Q"))
		return;
	prose_heading(output, "Processes");
	prose_header(output, widths,
		     CELLS("", "pid", "requests", "share", "read", "written", "mean", "max"));
	for (size_t i = 0; i < MIN(json_array_size(rows), PROCESSES_SHOWN); i++)
		render_process(output, widths, json_array_get(rows, i));
	if (others > 0)
		prose_note(output, "And %s more; `ioparse top` lists them all.",
			   format_count(others).text);
}

static void render_outcomes(struct output *output, const char *lead, const json_t *outcomes,
			    const char *sum_key)
{
	if (json_integer_at(outcomes, sum_key) > 0)
		prose_paragraph(
			output, EMPHASIS_NONE, lead, "%s %s: %s completed, %s unfinished, %s lost",
			FIGURE("count", outcomes, sum_key), sum_key,
			FIGURE("count", outcomes, "completed"),
			FIGURE("count", outcomes, "unfinished"), FIGURE("count", outcomes, "lost"));
}

void render_accounting(struct output *output, const json_t *device)
{
	if (!report_device_saw(device, "C"))
		return;
	prose_heading(output, "Accounting");
	render_outcomes(output, "  bios      ", json_at(device, "bios"), "queued");
	render_outcomes(output, "  requests  ", json_at(device, "requests"), "seen");
	prose_paragraph(output, EMPHASIS_NONE, "  events    ", "splits %s, requeues %s, orphans %s",
			FIGURE("count", device, "splits"), FIGURE("count", device, "requeues"),
			FIGURE("count", device, "orphans"));
	if (json_integer_at(device, "orphans_at_start") > 0)
		prose_note(output,
			   "Of the orphans, %s came from I/O that began before the capture, which "
			   "is normal.",
			   FIGURE("count", device, "orphans_at_start"));
	if (json_integer_at(device, "pushed_out") > 0)
		prose_note(output, "Of the lost requests, %s were dropped to bound memory.",
			   FIGURE("count", device, "pushed_out"));
}
