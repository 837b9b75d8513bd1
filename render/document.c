/* The parts of a document that do not depend on its format. */
#include <stdio.h>

#include "render/backend.h"

/* This keeps a page small, whatever the trace holds. */
#define MAX_HTML_ROWS 200

int document_write(struct output *output, enum format format, const struct layout *layout,
		   const json_t *root)
{
	struct document doc = { output, format, root };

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

static const char *column_path(const struct column *column)
{
	return column->path ?: column->key;
}

struct value column_value(const struct column *column, const json_t *row)
{
	if (column->type == TYPE_TEXT)
		return value_text(tree_string(row, column_path(column)));
	if (type_is_real(column->type))
		return value_real(tree_number(row, column_path(column)));
	return value_measure(tree_integer(row, column_path(column)));
}

void document_section(struct document *doc, const char *id, const char *title)
{
	backends[doc->format]->section(doc, id, title);
}

void document_end_section(struct document *doc, const char *footnote)
{
	backends[doc->format]->end_section(doc, footnote);
}

void document_text(struct document *doc, bool is_note, const char *format, ...)
{
	char text[MAX_PARAGRAPH_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	backends[doc->format]->paragraph(doc, text, is_note);
}

void document_print(struct document *doc, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	backends[doc->format]->print(doc, format, &arguments);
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
		backends[doc->format]->headings(doc);
	backends[doc->format]->row(doc, label, row);
	doc->row_count++;
}

void document_end_table(struct document *doc)
{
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
