/* What went wrong, and who delayed whom. */
#include "render/caption.h"
#include "render/html/page.h"
#include "render/html/parts.h"
#include "render/html/timeline.h"

#define FINDINGS_UNFOLDED 2
#define MAX_FINDINGS 100

static void draw_window(struct output *output, const json_t *report, const json_t *finding,
			size_t number)
{
	int64_t start_ns = json_integer_at(finding, "start_ns");
	int64_t end_ns = json_integer_at(finding, "end_ns");
	bool linked = number && html_timeline_marks(report, number - 1);

	if (linked)
		markup(output, "<a href=\"#place-%zu\" title=\"Show it on the timeline\">", number);
	markup(output, "%s", format_moment(report, start_ns).text);
	if (start_ns >= 0 && end_ns > start_ns)
		markup(output, " for %s", format_duration(end_ns - start_ns).text);
	if (linked)
		markup(output, "</a>");
}

void html_finding(struct output *output, const json_t *report, const json_t *finding, size_t number)
{
	const char *severity = json_string_at(finding, "severity");

	markup(output, "<details class=\"finding\" data-severity=\"%s\"", severity);
	if (number)
		markup(output, " id=\"finding-%zu\"%s", number,
		       number <= FINDINGS_UNFOLDED ? " open" : "");
	markup(output, "><summary><span class=\"head\"><b>");
	if (number)
		markup(output, "%zu. ", number);
	markup(output, "%s</b><span class=\"badge\">%s</span><span>",
	       json_string_at(finding, "kind"), severity);
	markup_device(output, finding);
	markup(output, "</span><span>");
	draw_window(output, report, finding, number);
	markup(output, "</span></span>%s</summary>\n", json_string_at(finding, "summary"));
	page_list(output, json_at(finding, "evidence"));
	markup(output, "<dl>");
	if (json_at(finding, "advice")) {
		markup(output, "<dt>Try<dd>");
		markup_sentence(output, json_string_at(finding, "advice"));
	}
	if (json_at(finding, "command"))
		markup(output, "<dt>More<dd><code>%s</code>", json_string_at(finding, "command"));
	markup(output, "</dl></details>\n");
}

void html_findings(struct output *output, const json_t *report)
{
	const json_t *findings = json_at(report, "findings");
	size_t count = json_array_size(findings);

	if (!count && !json_array_size(json_at(report, "devices")))
		return;
	markup(output, "<section id=\"findings\"><h2>Findings</h2>\n");
	if (!count)
		markup(output, "<p>%s</p>\n", caption_no_findings(report));
	for (size_t i = 0; i < MIN(count, MAX_FINDINGS); i++)
		html_finding(output, report, json_array_get(findings, i), i + 1);
	page_more(output, count, MAX_FINDINGS);
	markup(output, "</section>\n");
}

void html_delays(struct output *output, const json_t *report)
{
	static const struct html_column columns[] = {
		{ "Device", .draw = cell_device },
		{ "Waited", "victim" },
		{ "While the device served", "culprit" },
		{ "Time in the queue", "wait_ns", "ns" },
		{ "Share of its wait", "share", "share", cell_share_bar },
		{ 0 },
	};

	if (!json_array_size(json_at(report, "delays")))
		return;
	markup(output, "<section id=\"delays\"><h2>Who delayed whom</h2>\n");
	html_table(output, report, columns, json_at(report, "delays"));
	markup(output, "<p class=\"note\">Each wait is shared among the processes that the device "
		       "served meanwhile. Overlap is evidence, not proof.</p></section>\n");
}
