/* A device's slowest and unfinished requests. */
#include <string.h>

#include "render/report/parts.h"

#define SLOWEST_SHOWN 5
#define UNFINISHED_SHOWN 10
#define YOUNG_SHOWN 3
#define COMMON_WIDTHS 10, 12, -7, 8, -16
#define COMMON_HEADINGS "id", "began", "op", "size", "process"

static struct label format_size(const json_t *row)
{
	return format_figure("sectors", json_integer_at(row, "sectors") ?: -1);
}

static const char *short_op(const json_t *row)
{
	const char *op = json_string_at(row, "op");

	return strcmp(op, "passthrough") ? op : "command";
}

/* Both tables begin with the same columns, and have up to four of their own. */
static void render_request(struct output *output, const int *widths, const json_t *root,
			   const json_t *row, const char *const *own)
{
	prose_row(output, widths,
		  CELLS(format_plain(row, "id").text,
			format_moment(root, json_integer_at(row, "start_ns")).text, short_op(row),
			format_size(row).text, json_string_at(row, "process") ?: "-", own[0],
			own[1], own[2], own[3]));
}

void render_slowest(struct output *output, const json_t *root, const json_t *device)
{
	static const int widths[] = { COMMON_WIDTHS, 8, 8, 8, 8, 0 };
	const json_t *rows = json_at(device, "slowest");

	if (!json_array_size(rows))
		return;
	prose_heading(output, "Slowest requests");
	prose_header(output, widths, CELLS(COMMON_HEADINGS, "total", "queue", "service", "flush"));
	for (size_t i = 0; i < MIN(json_array_size(rows), SLOWEST_SHOWN); i++) {
		const json_t *row = json_array_get(rows, i);

		render_request(output, widths, root, row,
			       CELLS(FIGURE("ns", row, "total_ns"), FIGURE("ns", row, "queue_ns"),
				     FIGURE("ns", row, "service_ns"),
				     FIGURE("ns", row, "flush_ns")));
	}
	/* Not wrapped, so that it can be pasted. */
	output_printf(output, PROSE_INDENT "$ %s\n", json_string_at(device, "explain_command"));
}

void render_unfinished(struct output *output, const json_t *root, const json_t *device)
{
	static const int widths[] = { COMMON_WIDTHS, 13, 8, -12, 0 };
	const json_t *rows = json_at(device, "unfinished");
	bool young = json_integer_at(json_array_get(rows, 0), "age_ns") <=
		     json_integer_at(report_device_latency(device), "max");
	size_t shown = MIN(json_array_size(rows), young ? YOUNG_SHOWN : UNFINISHED_SHOWN);
	int64_t others = json_integer_at(device, "requests.unfinished") - (int64_t)shown;

	if (!json_array_size(rows) || !report_device_saw(device, "C"))
		return;
	prose_heading(output, "Unfinished when the trace ended");
	prose_header(output, widths, CELLS(COMMON_HEADINGS, "sector", "age", "last stage"));
	for (size_t i = 0; i < shown; i++) {
		const json_t *row = json_array_get(rows, i);

		render_request(output, widths, root, row,
			       CELLS(format_plain(row, "sector").text, FIGURE("ns", row, "age_ns"),
				     json_string_at(row, "stage"), NULL));
	}
	if (others > 0)
		prose_note(output,
			   "And %s younger; `ioparse requests --unfinished` lists them all.",
			   format_count(others).text);
	if (young)
		prose_note(output, "None is older than the slowest that finished, as is normal "
				   "when a capture stops.");
}
