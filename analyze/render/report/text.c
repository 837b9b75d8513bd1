/* The text report: the short answers first, then a chapter for each device. */
#include <string.h>

#include "analyze/render/report.h"
#include "analyze/render/report/parts.h"

static void render_title(struct output *output, const json_t *root)
{
	const char *name = json_string_at(root, "trace.name");
	struct label date = format_date(root, 0);

	prose_paragraph(
		output, EMPHASIS_STRONG, "Trace    ", "%s: %s events in %s%s%s",
		strcmp(name, "-") ? name : "standard input", FIGURE("count", root, "trace.events"),
		FIGURE("ns", root, "trace.duration_ns"), date.text[0] ? ", from " : "", date.text);
	if (json_is_true(json_at(root, "trace.filtered")))
		prose_paragraph(output, EMPHASIS_STRONG, "Filter   ",
				"Only the selected I/O, from %s to %s.",
				format_moment(root, json_integer_at(root, "trace.start_ns")).text,
				format_moment(root, json_integer_at(root, "trace.end_ns")).text);
}

static void render_trust(struct output *output, const json_t *root)
{
	const char *level = json_string_at(root, "trust.level");

	prose_paragraph(output, strcmp(level, "full") ? EMPHASIS_WARNING : EMPHASIS_STRONG,
			"Trust    ", "%s", json_string_at(root, "trust.summary"));
}

static void render_device(struct output *output, const json_t *root, const json_t *device)
{
	const char *name = json_string_at(device, "name"),
		   *number = json_string_at(device, "device");

	if (name)
		prose_chapter(output, "%s (%s)", name, number);
	else
		prose_chapter(output, "Device %s", number);
	if (json_array_size(json_at(root, "devices")) > 1)
		prose_note(output, "%s", json_string_at(device, "verdict.summary"));
	if (json_at(device, "limits"))
		prose_note(output, "%s", json_string_at(device, "limits"));
	render_load(output, device);
	render_latency(output, device);
	render_stages(output, device);
	render_histogram(output, device);
	render_merges(output, device);
	render_seeks(output, device);
	render_processes(output, device);
	render_slowest(output, root, device);
	render_unfinished(output, root, device);
	render_accounting(output, device);
}

int render_report_text(struct output *output, const json_t *root)
{
	const json_t *device;
	size_t i;

	render_title(output, root);
	render_trust(output, root);
	prose_heading(output, "Queue or device?");
	prose_note(output, "%s", json_string_at(root, "verdict.summary"));
	render_overview(output, root);
	render_stack(output, root);
	json_array_foreach(json_at(root, "devices"), i, device)
		render_device(output, root, device);
	return 0;
}
