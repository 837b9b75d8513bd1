/* The text report: the short answers first, then a chapter for each device. */
#include <ctype.h>
#include <string.h>

#include "render/caption.h"
#include "render/report.h"
#include "render/report/parts.h"

static void render_title(struct output *output, const json_t *root)
{
	const char *name = json_string_at(root, "trace.name");
	struct label date = format_date(root, 0);

	prose_paragraph(output, EMPHASIS_STRONG, "Trace    ", "%s: %s%s%s",
			strcmp(name, "-") ? name : "standard input", caption_extent(root).text,
			date.text[0] ? ", from " : "", date.text);
}

static void render_filter(struct output *output, const json_t *root)
{
	if (json_is_true(json_at(root, "trace.filtered")))
		prose_paragraph(output, EMPHASIS_STRONG, "Filter   ", "Only %s",
				caption_filter(root).text);
}

static void render_trust(struct output *output, const json_t *root)
{
	const char *level = json_string_at(root, "trust.level");

	prose_paragraph(output, strcmp(level, "full") ? EMPHASIS_WARNING : EMPHASIS_STRONG,
			"Trust    ", "%c%s: %s", toupper(level[0]), level + 1,
			json_string_at(root, "trust.summary"));
}

static void render_verdict(struct output *output, const json_t *verdict)
{
	prose_note(output, "%s", json_string_at(verdict, "summary"));
	if (json_at(verdict, "exception"))
		prose_note(output, "%s", json_string_at(verdict, "exception"));
}

/* A report that is kept must hold its warnings. On a terminal they follow it anyway. */
static void render_warnings(struct output *output, const json_t *root)
{
	const json_t *warnings = json_at(root, "warnings"), *warning;
	size_t i;

	if (output->is_terminal || !json_array_size(warnings))
		return;
	prose_heading(output, "Warnings");
	json_array_foreach(warnings, i, warning)
		prose_note(output, "%s: %s", json_string_at(warning, "kind"),
			   json_string_at(warning, "message"));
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
		render_verdict(output, json_at(device, "verdict"));
	if (json_at(device, "limits"))
		prose_note(output, "%s", json_string_at(device, "limits"));
	render_queue_settings(output, device);
	render_load(output, device);
	render_latency(output, device);
	render_stages(output, device);
	render_histogram(output, device);
	render_merges(output, device);
	render_seeks(output, device);
	render_processes(output, device);
	render_delays(output, root, device);
	render_slowest(output, root, device);
	render_unfinished(output, root, device);
	render_accounting(output, device);
}

static void render_devices(struct output *output, const json_t *root)
{
	struct device_order order = report_device_order(root);
	const json_t *device;

	for (size_t i = 0; (device = device_order_at(&order, i)); i++)
		render_device(output, root, device);
}

int render_report_text(struct output *output, const json_t *root)
{
	render_title(output, root);
	render_capture(output, root);
	render_filter(output, root);
	render_trust(output, root);
	prose_heading(output, "Queue or device?");
	render_verdict(output, json_at(root, "verdict"));
	render_findings(output, root);
	render_overview(output, root);
	render_stack(output, root);
	render_files(output, root);
	render_dirtiers(output, root);
	render_devices(output, root);
	render_warnings(output, root);
	return 0;
}
