/* Shows waits in the report, and the explanation of one. */
#include "analyze/views/reading.h"
#include "analyze/views/waits/internal.h"

#define MAX_TEXT_TOTALS 5
#define MIN_TEXT_TOTAL_SHARE 0.01
#define MAX_INDENT 12

static const struct column shown_totals[] = {
	{ "title", "who", TYPE_TEXT, 32, .title = "Who" },
	{ "reason", "waited for", TYPE_TEXT, 11, .title = "Waited for" },
	{ "count", "waits", TYPE_COUNT, 9, .title = "Waits" },
	{ "total_ns", "blocked", TYPE_DURATION, 9, .title = "Blocked" },
	{ "share", "share", TYPE_SHARE, 7, .title = "Share" },
	{ "max_ns", "longest", TYPE_DURATION, 9, .title = "Longest" },
	{ "slowest_id", "its ID", TYPE_INTEGER, 8, .title = "Its ID" },
	{ 0 },
};

static void show_chain(struct document *doc, const json_t *wait)
{
	const json_t *link;
	size_t i;

	json_array_foreach(tree_at(wait, "chain"), i, link) {
		int indent = MIN(2 * tree_integer(link, "depth"), MAX_INDENT);
		struct label lead = format_label(PROSE_INDENT "%-10s%*s",
						 tree_string(link, "basis"), indent, "");

		prose_paragraph(doc, EMPHASIS_FAINT, lead.text, "%s", tree_string(link, "text"));
	}
}

void show_chain_of_root(struct document *doc)
{
	show_chain(doc, doc->root);
}

void show_waits(struct document *doc)
{
	const json_t *waits = tree_at(doc->root, "waits"), *row;
	size_t i, shown = 0;

	if (!waits)
		return;
	document_section(doc, "waits", "Who waited, and for what?");
	document_paragraph(doc, "%s", tree_string(waits, "summary"));
	document_begin_table(doc, shown_totals);
	json_array_foreach(tree_at(waits, "totals"), i, row)
		if (!tree_is_true(row, "is_kernel") &&
		    tree_number(row, "total_ns") >=
			    MIN_TEXT_TOTAL_SHARE *
				    tree_number(json_array_get(tree_at(waits, "totals"), 0),
						"total_ns") &&
		    shown++ < MAX_TEXT_TOTALS)
			document_row(doc, NULL, row);
	document_end_table(doc);
	document_end_section(doc, NULL);
}

static void show_verdict(struct document *doc, const json_t *wait)
{
	const char *file = tree_string(wait, "culprit_file"),
		   *basis = tree_string(wait, "culprit_basis");

	if (!basis)
		return;
	prose_paragraph(doc, EMPHASIS_STRONG, "Cause    ", "Most of the time leads to %s%s%s. %s",
			party_title_at(wait, "culprit").text, file ? " and " : "", file ?: "",
			strcmp(basis, "overlap")
				? "The kernel's wake-ups show it."
				: "That rests on overlap, which is evidence and not proof.");
}

static const char *explain_no_chain(const json_t *wait)
{
	if (!tree_is_true(wait, "finished"))
		return "Nothing woke it before the trace ended, so the capture cannot say more.";
	return "An interrupt that completed no traced request woke it: a timer, the network, or a "
	       "disk that was not traced.";
}

static void show_requests(struct document *doc, const json_t *wait)
{
	struct words list = { "" };
	const json_t *link, *id;
	size_t i, j;

	json_array_foreach(tree_at(wait, "chain"), i, link) {
		if (*list.text || strcmp(tree_string(link, "kind"), "neighbour") != 0)
			continue;
		json_array_foreach(tree_at(link, "request_ids"), j, id)
			list = compose("%s%s%lld", list.text, j ? ", " : "",
				       json_integer_value(id));
	}
	if (*list.text)
		prose_note(doc, "Requests served meanwhile include %s.", list.text);
}

static void show_stack(struct document *doc, const json_t *wait)
{
	const json_t *frame;
	size_t i;

	if (tree_size(wait, "stack"))
		prose_heading(doc, "Its kernel stack");
	json_array_foreach(tree_at(wait, "stack"), i, frame)
		prose_line(doc, PROSE_INDENT, json_string_value(frame));
}

static void show_wait(struct document *doc, const json_t *wait)
{
	prose_paragraph(doc, EMPHASIS_STRONG, "Wait     ", "%lld, of %s (pid %lld), from %s",
			(long long)tree_integer(wait, "id"),
			tree_string(wait, "process") ?: "a thread",
			(long long)tree_integer(wait, "pid"),
			format_moment(doc->root, tree_integer(wait, "start_ns")).text);
	prose_paragraph(doc, EMPHASIS_STRONG, "What     ", "%s", tree_string(wait, "summary"));
	show_verdict(doc, wait);
	prose_heading(doc, "Why");
	show_chain(doc, wait);
	if (!tree_size(wait, "chain"))
		prose_note(doc, "%s", explain_no_chain(wait));
	show_requests(doc, wait);
	if (json_array_size(tree_find(wait, "fsync"))) {
		prose_heading(doc, "All the waits of that fsync");
		document_table(doc, shown_totals, tree_at(wait, "fsync"), ALL_ROWS);
	}
	show_stack(doc, wait);
}

static void show_explained(struct document *doc)
{
	const json_t *wait;
	size_t i;

	json_array_foreach(tree_at(doc->root, "waits"), i, wait)
		show_wait(doc, wait);
}

static const struct column link_columns[] = {
	{ "depth", NULL, TYPE_INTEGER, 0,
	  "A link explains the nearest one above it that is less deep" },
	{ "basis", NULL, TYPE_TEXT, 0, "woken-by or overlap" },
	{ "kind", NULL, TYPE_TEXT, 0, "thread, wait, request, neighbour or kernel" },
	{ "process", NULL, TYPE_TEXT, 0, "The thread or program that it is about; may be null" },
	{ "file", NULL, TYPE_TEXT, 0, "The file that it is about; may be null" },
	{ "wait_id", NULL, TYPE_INTEGER, 0, "The wait that it is about; may be null" },
	{ "text", NULL, TYPE_TEXT, 0, "The link in words" },
};

static int add_links(struct table *table, const json_t *root)
{
	const json_t *link;
	int result = 0;
	size_t i;

	json_array_foreach(tree_at(json_array_get(tree_at(root, "waits"), 0), "chain"), i, link) {
		struct value values[ARRAY_SIZE(link_columns)];

		for (size_t column = 0; column < ARRAY_SIZE(values); column++)
			values[column] = column_value(&link_columns[column], link);
		result = result ?: table_add(table, values);
	}
	return result;
}

const struct layout explained_wait_layout = { show_explained, link_columns,
					      ARRAY_SIZE(link_columns), add_links };
