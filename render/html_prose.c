/* Shows within a page what a layout writes as text, so that such a layout is written only once. */
#include <string.h>

#include "render/backend.h"

#define LEAD_COLUMNS 10

/* A layout for text does not end its tables, so whatever comes next does. */
static void end_table(struct document *doc)
{
	if (doc->is_in_table)
		markup(doc->page, "</table></div>\n");
	doc->is_in_table = false;
}

static void put_title(struct document *doc, const char *text, bool is_ruled)
{
	end_table(doc);
	markup(doc->page, is_ruled ? "<h3>%s</h3>\n" : "<h4>%s</h4>\n", text);
}

static void put_prose(struct document *doc, enum emphasis emphasis, const char *lead,
		      const char *text)
{
	const char *word = lead + strspn(lead, " ");
	/* Spaces beyond the usual width of a lead show how deep an item lies in a tree. */
	size_t indent = strlen(word) - MIN(strlen(word), LEAD_COLUMNS);

	(void)emphasis;
	end_table(doc);
	if (*word)
		markup(doc->page,
		       "<p class=\"lead\" "
		       "style=\"margin-left:%zuch\"><b>%s</b><span>%s</span></p>\n",
		       indent, word, text);
	else
		markup(doc->page, "<p>%s</p>\n", text);
}

static void put_line(struct document *doc, const char *lead, const char *text)
{
	(void)lead;
	end_table(doc);
	if (*text)
		markup(doc->page, "<p><code>%s</code></p>\n", text);
}

static void put_headings(struct document *doc)
{
	end_table(doc);
	doc->is_in_table = true;
	markup(doc->page, "<div class=\"scroll\" tabindex=\"0\"><table><thead><tr>");
	for_each_column(column, doc)
		if (column->heading && !column->heading[0])
			markup(doc->page, "<td>");
		else if (column->heading)
			markup(doc->page,
			       column->type == TYPE_TEXT ? "<th class=\"text\">%s" : "<th>%s",
			       column->heading);
	markup(doc->page, "<tbody>\n");
}

/* Text draws a bar as marks of one kind, in a column with no heading. */
static bool put_bar(struct document *page, const struct column *column, const char *text)
{
	size_t offset = strspn(text, " "), length = strspn(text + offset, "#=|.");
	char mark = text[offset];

	if (column->heading[0] || !length || text[offset + length])
		return false;
	markup(page,
	       "<td><span class=\"bar wide\">"
	       "<i class=\"%s\" style=\"margin-left:%.1f%%;width:%.1f%%\"></i></span>",
	       mark == '#'   ? "service"
	       : mark == '=' ? "queue"
			     : "total",
	       100.0 * (double)offset / column->width,
	       mark == '#' || mark == '=' ? 100.0 * (double)length / column->width : 0);
	return true;
}

static void put_cell(struct document *doc, const struct column *column, const char *text)
{
	if (!put_bar(doc->page, column, text))
		markup(doc->page, column->type == TYPE_TEXT ? "<td class=\"text\">%s" : "<td>%s",
		       text);
}

static void put_row(struct document *doc, const char *label, const json_t *row)
{
	markup(doc->page, "<tr>");
	for_each_column(column, doc) {
		if (!column->heading)
			continue;
		doc->cell[0] = '\0';
		document_cell(doc, column, label, row);
		put_cell(doc, column, doc->cell);
	}
}

static void put_cells(struct document *doc, const char *const *cells)
{
	markup(doc->page, "<tr>");
	for_each_column(column, doc)
		if (column->heading)
			put_cell(doc, column, *cells++);
}

static const struct backend backend_html_prose = {
	.section = prose_section,
	.end_section = prose_end_section,
	.paragraph = prose_text,
	.headings = put_headings,
	.row = put_row,
	.print = prose_print,
	.title = put_title,
	.prose = put_prose,
	.line = put_line,
	.cells = put_cells,
};

void markup_prose(struct document *doc, void (*show)(struct document *doc), const json_t *root)
{
	struct document prose = { doc->output, FORMAT_TEXT, root, &backend_html_prose, doc };

	if (!document_is_html(doc))
		return;
	show(&prose);
	end_table(&prose);
}
