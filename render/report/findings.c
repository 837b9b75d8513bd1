/* What went wrong, and who delayed whom. */
#include <stdio.h>
#include <string.h>

#include "render/caption.h"
#include "render/report/parts.h"

#define FINDINGS_SHOWN 10
#define DELAYS_SHOWN 5
#define MIN_SHARE_SHOWN 0.01

static enum emphasis emphasis_of(const char *severity)
{
	if (strcmp(severity, "info") == 0)
		return EMPHASIS_STRONG;
	return strcmp(severity, "critical") == 0 ? EMPHASIS_CRITICAL : EMPHASIS_WARNING;
}

static void render_finding(struct output *output, const json_t *root, const json_t *finding)
{
	const char *severity = json_string_at(finding, "severity");
	const json_t *sentence;
	char lead[64];
	size_t i;

	snprintf(lead, sizeof(lead), PROSE_INDENT "%s: %s", severity,
		 json_string_at(finding, "kind"));
	prose_paragraph(output, emphasis_of(severity), lead, ", from %s to %s",
			format_moment(root, json_integer_at(finding, "start_ns")).text,
			format_moment(root, json_integer_at(finding, "end_ns")).text);
	prose_paragraph(output, EMPHASIS_NONE, PROSE_INDENT PROSE_INDENT, "%s",
			json_string_at(finding, "summary"));
	json_array_foreach(json_at(finding, "evidence"), i, sentence)
		prose_paragraph(output, EMPHASIS_NONE, "    - ", "%s", json_string_value(sentence));
	prose_paragraph(output, EMPHASIS_STRONG, "    Try: ", "%s",
			json_string_at(finding, "advice"));
	/* Never wrapped, so that it can be pasted. */
	output_printf(output, "    $ %s\n", json_string_at(finding, "command"));
}

void render_findings(struct output *output, const json_t *root)
{
	const json_t *findings = json_at(root, "findings");
	size_t count = json_array_size(findings);

	if (!count && !json_array_size(json_at(root, "devices")))
		return;
	prose_heading(output, "Findings");
	if (!count)
		prose_note(output, "%s", caption_no_findings(root));
	for (size_t i = 0; i < MIN(count, FINDINGS_SHOWN); i++) {
		output_string(output, i ? "\n" : "");
		render_finding(output, root, json_array_get(findings, i));
	}
	if (count > FINDINGS_SHOWN)
		prose_note(output, "%zu more are in --format json; --device narrows them down.",
			   count - FINDINGS_SHOWN);
}

static bool is_to_itself(const json_t *delay)
{
	return json_equal(json_at(delay, "victim"), json_at(delay, "culprit"));
}

void render_delays(struct output *output, const json_t *root, const json_t *device)
{
	static const int widths[] = { -16, -16, 10, 18, 0 };
	const json_t *delay, *shown[DELAYS_SHOWN];
	size_t i, count = 0;
	bool has_neighbours = false;

	json_array_foreach(json_at(root, "delays"), i, delay) {
		if (count == DELAYS_SHOWN || json_number_at(delay, "share") < MIN_SHARE_SHOWN ||
		    !json_equal(json_at(delay, "device"), json_at(device, "device")))
			continue;
		shown[count++] = delay;
		has_neighbours |= !is_to_itself(delay);
	}
	if (!has_neighbours)
		return;
	prose_heading(output, "Who delayed whom");
	prose_header(output, widths, CELLS("waited", "behind", "in all", "of its queue time"));
	for (i = 0; i < count; i++)
		prose_row(output, widths,
			  CELLS(json_string_at(shown[i], "victim"),
				is_to_itself(shown[i]) ? "itself"
						       : json_string_at(shown[i], "culprit"),
				FIGURE("ns", shown[i], "wait_ns"),
				FIGURE("share", shown[i], "share")));
	prose_note(
		output,
		"Queue time, by whose requests the device served meanwhile: evidence, not proof.");
}
