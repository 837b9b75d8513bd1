/* What only a page shows of waits: the longest with their chains, and the flame graphs. */
#include "analyze/views/waits/waits.h"

#include "analyze/party.h"
#include "analyze/views/report/layout/layout.h"
#include "analyze/views/stacks/stacks.h"

#define MAX_CHAINS 3

static void show_title(struct document *doc, const json_t *row)
{
	markup_filter(doc, "party", tree_string(row, "title"), tree_string(row, "title"));
}

void markup_wait_link(struct document *doc, int64_t id, const char *lead)
{
	markup(doc, "<a href=\"#wait=%lld\">%s%lld</a>", (long long)id, lead, (long long)id);
}

static void show_longest_id(struct document *doc, const json_t *total)
{
	markup_wait_link(doc, tree_integer(total, "slowest_id"), "");
}

static void show_id(struct document *doc, const json_t *wait)
{
	markup_wait_link(doc, tree_integer(wait, "id"), "");
}

static const struct column total_columns[] = {
	{ .title = "Who", .show = show_title, .cell = "party" },
	{ "reason", .title = "Waited for" },
	{ "count", NULL, TYPE_COUNT, .title = "Waits" },
	{ "total_ns", NULL, TYPE_DURATION, 0, "The sum over its threads", "Blocked" },
	{ "share", NULL, TYPE_SHARE, .title = "Of its blocked time", .show = show_share,
	  .cell = "share" },
	{ "max_ns", NULL, TYPE_DURATION, .title = "Longest" },
	{ "slowest_id", NULL, TYPE_INTEGER, .title = "Its ID", .show = show_longest_id,
	  .cell = "wait" },
	{ 0 },
};

static const struct column wait_list_columns[] = {
	{ "id", NULL, TYPE_INTEGER, .title = "Wait", .show = show_id, .cell = "wait" },
	{ "start_ns", NULL, TYPE_TIME, .title = "Began", .show = show_start, .cell = "moment" },
	{ "party", .title = "Who", .show = show_party, .cell = "party" },
	{ "reason", .title = "Waited for" },
	{ "duration_ns", NULL, TYPE_DURATION, .title = "Blocked" },
	{ "function", .title = "In" },
	{ "culprit", .title = "Leads to", .is_optional = true },
	{ 0 },
};

static void show_stall(struct document *doc, const json_t *stall, bool is_unfolded)
{
	const json_t *wait = tree_at(stall, "wait");
	struct title culprit = party_title_at(wait, "culprit");

	markup(doc, "<details class=\"chain of-whole\"%s><summary>%s</summary>",
	       is_unfolded ? " open" : "", tree_string(wait, "summary"));
	markup_prose(doc, show_chain_of_root, wait);
	markup(doc, "<p>");
	if (culprit.text[0]) {
		markup(doc, "Most of the time leads to <b>");
		markup_filter(doc, "party", culprit.text, culprit.text);
		markup(doc, "</b>. ");
	}
	markup_wait_link(doc, tree_integer(wait, "id"), "More about wait ");
	markup(doc, "</p></details>\n");
}

void show_page_waits(struct document *doc)
{
	const json_t *waits = tree_at(doc->root, "waits"), *stall;
	size_t i;

	if (!waits)
		return;
	document_section(doc, "waits", "Who waited, and for what?");
	markup(doc, "<p class=\"of-whole\">%s</p>\n", tree_string(waits, "summary"));
	json_array_foreach(tree_at(waits, "stalls"), i, stall)
		if (i < MAX_CHAINS && tree_is_true(stall, "is_harmful"))
			show_stall(doc, stall, !i);
	markup_source(doc, "waits");
	document_table(doc, total_columns, tree_at(waits, "totals"), ALL_ROWS);
	markup(doc, "<p class=\"note selected-only\">A wait counts whole in the window in which it "
		    "ended. It has a device or an operation only if its request is known.</p>");
	document_end_section(doc, NULL);
}

void show_longest_waits(struct document *doc)
{
	if (!tree_size(doc->root, "waits.slowest"))
		return;
	document_section(doc, "longest", "Longest waits");
	markup_source(doc, "longest");
	document_table(doc, wait_list_columns, tree_at(doc->root, "waits.slowest"), ALL_ROWS);
	document_end_section(doc, "Kernel threads are left out.");
}

void show_flame_graphs(struct document *doc)
{
	static const char *const titles[] = { [STACKS_OF_REQUESTS] = "Where I/O was submitted",
					      [STACKS_OF_WAITS] = "Where threads were blocked" };
	bool has_section = false;

	for (int subject = ARRAY_SIZE(titles); subject-- > 0;) {
		const json_t *rows =
			tree_find(tree_find(doc->root, "stacks"), stack_subject_names[subject]);

		if (!json_array_size(rows))
			continue;
		if (!has_section)
			document_section(doc, "stacks", "Kernel stacks");
		has_section = true;
		markup(doc, "<details open><summary><h3>%s</h3></summary>", titles[subject]);
		markup_flame_graph(doc, rows, subject);
		markup(doc, "</details>\n");
	}
	if (has_section)
		document_end_section(doc,
				     "Each box is called by the one above it, and is as wide as "
				     "its share. Click a box to widen it.");
}
