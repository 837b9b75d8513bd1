/* Writes the document of `ioparse stacks` as text, as a page, as CSV and as folded stacks. */
#include <stdio.h>

#include "analyze/views/stacks/stacks.h"

#define MAX_TEXT_STACKS 10
#define MAX_HTML_STACKS 200

struct joined_frames {
	char text[4096];
};

/* A semicolon parts the frames of a folded stack, so none may stand in a name. */
static void append_name(struct joined_frames *joined, const char *separator, const char *name)
{
	size_t used = strlen(joined->text), start = used + (used ? strlen(separator) : 0);

	if (start + strlen(name) >= sizeof(joined->text))
		return;
	snprintf(joined->text + used, sizeof(joined->text) - used, "%s%s", used ? separator : "",
		 name);
	for (char *at = joined->text + start; (at = strchr(at, ';'));)
		*at = ':';
}

static struct joined_frames innermost_first(const json_t *row)
{
	struct joined_frames joined = { "" };
	const json_t *frame;
	size_t i;

	json_array_foreach(tree_at(row, "stack"), i, frame)
		append_name(&joined, " < ", json_string_value(frame));
	return joined;
}

static struct joined_frames fold(const json_t *row)
{
	const json_t *stack = tree_at(row, "stack");
	struct joined_frames joined = { "" };

	append_name(&joined, ";", tree_string(row, "title"));
	for (size_t i = json_array_size(stack); i-- > 0;)
		append_name(&joined, ";", json_string_value(json_array_get(stack, i)));
	return joined;
}

static enum stack_subject subject_of(const json_t *root)
{
	return strcmp(tree_string(root, "of"), "waits") ? STACKS_OF_REQUESTS : STACKS_OF_WAITS;
}

void stacks_write_folded(struct output *output, const json_t *root)
{
	const json_t *row;
	size_t i;

	json_array_foreach(tree_at(root, "stacks"), i, row)
		output_printf(output, "%s %.0f\n", fold(row).text,
			      subject_of(root) == STACKS_OF_WAITS
				      ? tree_number(row, "total_ns") / NS_PER_US
				      : tree_number(row, "count"));
}

static void show_frames(struct document *doc, const json_t *row)
{
	markup(doc, "<details><summary>%s</summary><div class=\"wrap\">%s</div></details>",
	       tree_string(row, "function"), innermost_first(row).text);
}

#define NUMBER_COLUMN                                                                              \
	{                                                                                          \
		NULL, "#", TYPE_TEXT, 3, .is_label = true                                          \
	}
#define WHO_COLUMN                                                                                 \
	{                                                                                          \
		"title", "WHO", TYPE_TEXT, 28, .title = "Who"                                      \
	}
#define ORIGIN_COLUMN                                                                              \
	{                                                                                          \
		"origin", "ORIGIN", TYPE_TEXT, 10, .title = "Origin"                               \
	}
#define SHARE_COLUMN                                                                               \
	{                                                                                          \
		"share", "SHARE", TYPE_SHARE, 6, .title = "Share"                                  \
	}
#define STACK_COLUMN                                                                               \
	{                                                                                          \
		"function", NULL, TYPE_TEXT, .title = "Stack", .show = show_frames                 \
	}

static const struct column request_columns[] = {
	NUMBER_COLUMN,
	WHO_COLUMN,
	ORIGIN_COLUMN,
	{ "count", "BIOS", TYPE_COUNT, 10, .title = "Bios" },
	{ "bytes", "BYTES", TYPE_BYTES, 9, .title = "Bytes" },
	SHARE_COLUMN,
	STACK_COLUMN,
	{ 0 },
};

static const struct column wait_columns[] = {
	NUMBER_COLUMN,
	WHO_COLUMN,
	ORIGIN_COLUMN,
	{ "reason", "REASON", TYPE_TEXT, 11, .title = "Waited for" },
	{ "count", "WAITS", TYPE_COUNT, 10, .title = "Waits" },
	{ "total_ns", "BLOCKED", TYPE_DURATION, 9, .title = "Blocked" },
	SHARE_COLUMN,
	STACK_COLUMN,
	{ 0 },
};

static void show_head(struct document *doc, bool of_waits)
{
	const char *name = tree_string(doc->root, "name");

	markup_head(doc, "Kernel stacks", name);
	markup(doc, "<h1>Kernel stacks of %s</h1>\n", name);
	markup_list(doc, tree_at(doc->root, "warnings"));
	document_section(doc, "stacks",
			 of_waits ? "Where threads slept" : "Where I/O was submitted");
	if (!tree_size(doc->root, "stacks"))
		document_paragraph(doc, "The trace has no stack that the filters select.");
	else
		markup(doc,
		       "<p class=\"note\">A frame is as wide as its %s. Click one to zoom in, and "
		       "the top one to zoom out.</p>\n",
		       of_waits ? "blocked time" : "number of bios");
}

static void show_stacks(struct document *doc)
{
	const json_t *rows = tree_at(doc->root, "stacks");
	enum stack_subject subject = subject_of(doc->root);
	size_t count = json_array_size(rows);
	size_t shown = MIN(count, TEXT_OR_HTML(doc, MAX_TEXT_STACKS, MAX_HTML_STACKS));

	show_head(doc, subject == STACKS_OF_WAITS);
	markup_flame_graph(doc, rows, subject);
	document_begin_table(doc, subject == STACKS_OF_WAITS ? wait_columns : request_columns);
	for (size_t i = 0; i < shown; i++)
		document_row(doc, format_label("%zu", i + 1).text, json_array_get(rows, i));
	document_end_table(doc);
	if (count > shown)
		document_note(doc, "%zu more stacks are in `--format csv`, `json` and `folded`.",
			      count - shown);
	document_end_section(
		doc, tree_is_true(doc->root, "is_estimate")
			     ? "The capture kept only some stacks, so the counts are estimates."
			     : NULL);
	if (shown)
		prose_heading(doc, "The stacks, innermost frame first");
	for (size_t i = 0; i < shown; i++)
		prose_paragraph(doc, EMPHASIS_STRONG,
				format_label(PROSE_INDENT "%-4zu", i + 1).text, "%s",
				tree_size(json_array_get(rows, i), "stack")
					? innermost_first(json_array_get(rows, i)).text
					: "(not recorded)");
}

static const struct column columns[] = {
	{ "process", NULL, TYPE_TEXT, 0, "The program's name" },
	{ "cgroup", NULL, TYPE_TEXT, 0, "Its cgroup; null if unknown" },
	{ "origin", NULL, TYPE_TEXT, 0, "What the stack was doing" },
	{ "reason", NULL, TYPE_TEXT, 0, "What it waited for; null for requests" },
	{ "count", NULL, TYPE_COUNT, 0, "How many bios or waits had this stack" },
	{ "bytes", NULL, TYPE_BYTES, 0, "The size of those bios; null for waits" },
	{ "total_ns", NULL, TYPE_DURATION, 0, "The sum of those waits; null for requests" },
	{ "share", NULL, TYPE_SHARE, 0, "Its share of all bios, or of all blocked time" },
	{ "folded", NULL, TYPE_TEXT, 0, "The party and the frames, outermost first" },
};

static int add_rows(struct table *table, const json_t *root)
{
	const json_t *row;
	int result = 0;
	size_t i;

	json_array_foreach(tree_at(root, "stacks"), i, row) {
		struct joined_frames folded = fold(row);
		struct value values[ARRAY_SIZE(columns)];

		for (size_t column = 0; column + 1 < ARRAY_SIZE(columns); column++)
			values[column] = column_value(&columns[column], row);
		values[ARRAY_SIZE(columns) - 1] = value_text(folded.text);
		result = result ?: table_add(table, values);
	}
	return result;
}

const struct layout stacks_layout = { show_stacks, columns, ARRAY_SIZE(columns), add_rows };
