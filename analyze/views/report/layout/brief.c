/* `report --brief`: a few lines to paste into a chat, which wraps them itself. */
#include <stdio.h>
#include <string.h>

#include "analyze/views/report/layout/layout.h"

#define MAX_BRIEF_FINDINGS 3

static void show_line(struct document *doc, const char *lead, const char *text)
{
	if (text)
		prose_line(doc, lead, text);
}

static void show_subject(struct document *doc)
{
	const json_t *root = doc->root;
	const char *host = tree_string(root, "capture.host");
	struct label date = format_date(root, 0);
	char line[1024];

	snprintf(line, sizeof(line), "%.200s%s%.200s: %s%s%s%s.", tree_string(root, "trace.name"),
		 host ? " on " : "", host ?: "", caption_extent(root).text,
		 date.text[0] ? ", from " : "", date.text,
		 tree_is_true(root, "trace.filtered") ? ", filtered" : "");
	show_line(doc, "", line);
	if (strcmp(tree_string(root, "trust.level"), "full") != 0)
		show_line(doc, "Caution: ", tree_string(root, "trust.summary"));
}

static void show_finding(struct document *doc, const json_t *finding)
{
	char lead[256];

	snprintf(lead, sizeof(lead), "%s: %s, from %s to %s: ", tree_string(finding, "severity"),
		 tree_string(finding, "kind"),
		 format_moment(doc->root, tree_integer(finding, "start_ns")).text,
		 format_moment(doc->root, tree_integer(finding, "end_ns")).text);
	show_line(doc, lead, tree_string(finding, "summary"));
}

static void show_brief(struct document *doc)
{
	const json_t *findings = tree_at(doc->root, "findings");
	size_t count = json_array_size(findings), i;
	const json_t *blind_spot;

	show_subject(doc);
	if (!count) {
		show_line(doc, "No findings. ", tree_string(doc->root, "verdict.summary") ?: "");
		json_array_foreach(tree_at(doc->root, "blind_spots"), i, blind_spot)
			show_line(doc, "Not seen: ", tree_string(blind_spot, "message"));
	}
	for (i = 0; i < MIN(count, MAX_BRIEF_FINDINGS); i++) {
		show_finding(doc, json_array_get(findings, i));
		if (!i)
			show_line(doc, "Try: ", tree_string(json_array_get(findings, i), "advice"));
	}
	if (count > MAX_BRIEF_FINDINGS)
		show_line(doc, format_label("And %zu more", count - MAX_BRIEF_FINDINGS).text,
			  " in the full report.");
}

const struct layout brief_layout = { show_brief };
