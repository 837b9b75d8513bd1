/* The parts of a document that do not depend on its format. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "render/backend.h"

int document_write(struct output *output, enum format format, const struct layout *layout,
		   const json_t *root)
{
	struct document doc = { output, format, root, backends[format] };

	return backends[format]->write_document(&doc, layout) ?: output->failure;
}

int document_write_rows(struct document *doc, const struct layout *layout)
{
	const struct table_options options = { doc->format, "rows", layout->columns,
					       layout->column_count };
	struct table *table = table_open(doc->output, &options);
	int result = table ? layout->rows(table, doc->root) : -ENOMEM;

	result = result ?: table_finish(table, NULL);
	table_free(table);
	return result;
}

const char *column_path(const struct column *column)
{
	return column->path ?: column->key;
}

struct value column_value(const struct column *column, const json_t *row)
{
	if (column->type == TYPE_TEXT)
		return value_text(tree_string(row, column_path(column)));
	if (column->type == TYPE_BOOLEAN)
		return value_integer(tree_is_true(row, column_path(column)));
	if (type_is_real(column->type))
		return value_real(tree_number(row, column_path(column)));
	return value_measure(tree_integer(row, column_path(column)));
}

void document_section(struct document *doc, const char *id, const char *title)
{
	doc->backend->section(doc, id, title);
}

void document_end_section(struct document *doc, const char *footnote)
{
	doc->backend->end_section(doc, footnote);
}

void document_text(struct document *doc, bool is_note, const char *format, ...)
{
	char text[MAX_PARAGRAPH_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	doc->backend->paragraph(doc, text, is_note);
}

struct line {
	char text[MAX_PARAGRAPH_BYTES];
};

static void PRINTF_LIKE(2, 0) format_line(struct line *line, const char *format, va_list arguments)
{
	vsnprintf(line->text, sizeof(line->text), format, arguments);
	text_sanitize(line->text, sizeof(line->text), line->text, strlen(line->text));
}

void prose_title(struct document *doc, bool is_ruled, const char *format, ...)
{
	va_list arguments;
	struct line line;

	if (!doc->backend->title)
		return;
	va_start(arguments, format);
	format_line(&line, format, arguments);
	va_end(arguments);
	doc->backend->title(doc, line.text, is_ruled);
}

void prose_paragraph(struct document *doc, enum emphasis lead_emphasis, const char *lead,
		     const char *format, ...)
{
	va_list arguments;
	struct line line;

	if (!doc->backend->prose)
		return;
	va_start(arguments, format);
	format_line(&line, format, arguments);
	va_end(arguments);
	doc->backend->prose(doc, lead_emphasis, lead, line.text);
}

void prose_line(struct document *doc, const char *lead, const char *text)
{
	if (doc->backend->line)
		doc->backend->line(doc, lead, text);
}

void prose_row(struct document *doc, const char *const *cells)
{
	if (!doc->backend->cells)
		return;
	if (!doc->row_count++)
		doc->backend->headings(doc);
	doc->backend->cells(doc, cells);
}

void prose_section(struct document *doc, const char *id, const char *title)
{
	(void)id;
	prose_heading(doc, "%s", title);
}

void prose_end_section(struct document *doc, const char *footnote)
{
	if (footnote)
		prose_note(doc, "%s", footnote);
}

void prose_text(struct document *doc, const char *text, bool is_note)
{
	(void)is_note;
	prose_note(doc, "%s", text);
}

void prose_print(struct document *doc, const char *format, va_list *arguments)
{
	size_t used = strlen(doc->cell);

	vsnprintf(doc->cell + used, sizeof(doc->cell) - used, format, *arguments);
}

void document_print(struct document *doc, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	doc->backend->print(doc, format, &arguments);
	va_end(arguments);
}

void document_cell(struct document *doc, const struct column *column, const char *label,
		   const json_t *row)
{
	const char *path = column_path(column);

	if (column->is_label)
		document_print(doc, "%s", label);
	else if (path && !tree_at(row, path))
		document_print(doc, "-");
	else if (column->show)
		column->show(doc, row);
	else if (column->type == TYPE_TEXT)
		document_print(doc, "%s", tree_string(row, path));
	else if (column->type == TYPE_INTEGER)
		document_print(doc, "%lld", (long long)tree_integer(row, path));
	else
		document_print(doc, "%s", FIGURE(column->type, row, path));
}

void document_begin_table(struct document *doc, const struct column *columns)
{
	doc->columns = columns;
	doc->hidden_columns = 0;
	doc->row_count = 0;
}

void document_row(struct document *doc, const char *label, const json_t *row)
{
	/* Checking every column makes a wrong key fail in the format that omits the column, too. */
	for_each_column(column, doc)
		if (column_path(column))
			tree_at(row, column_path(column));
	if (!doc->row_count)
		doc->backend->headings(doc);
	doc->backend->row(doc, label, row);
	doc->row = (struct row_marks){ 0 };
	doc->row_count++;
}

void document_row_at(struct document *doc, const char *label, const json_t *device,
		     const char *path)
{
	doc->row.path = path;
	document_row(doc, label, tree_at(device, path));
}

void document_end_table(struct document *doc)
{
	doc->source = NULL;
	if (doc->row_count)
		markup(doc, "</table></div>\n");
}

static bool has_any_value(const struct column *column, const json_t *rows)
{
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const json_t *value = tree_at(row, column_path(column));

		if (value && (!json_is_number(value) || json_number_value(value) != 0))
			return true;
	}
	return false;
}

size_t document_table(struct document *doc, const struct column *columns, const json_t *rows,
		      size_t max_text_rows)
{
	size_t shown = MIN(json_array_size(rows), TEXT_OR_HTML(doc, max_text_rows, MAX_HTML_ROWS));

	document_begin_table(doc, columns);
	for_each_column(column, doc)
		if (column->is_optional && !has_any_value(column, rows))
			doc->hidden_columns |= UINT64_C(1) << (column - columns);
	for (size_t i = 0; i < shown; i++)
		document_row(doc, NULL, json_array_get(rows, i));
	document_end_table(doc);
	markup_more(doc, json_array_size(rows), shown);
	return shown;
}
