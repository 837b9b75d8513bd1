/* Tables for people: streamed in columns of a set width, or held and fitted by libsmartcols. */
#include <libsmartcols.h>
#include <stdlib.h>
#include <string.h>

#include "render/table_cell.h"
#include "render/table_style.h"

/* More padding than any column asks for. */
#define MAX_PADDING 256

static void finish_text(struct table *table, const struct warnings *warnings)
{
	(void)warnings; /* they go to standard error */
	for (size_t i = 0; i < table->note_count; i++)
		output_printf(table->output, "%s%s\n", i ? "" : "\n", table->notes[i]);
}

static int count_characters(const char *text, const char *end)
{
	int count = 0;

	for (; text < end; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

/*
 * Spaces are owed until the next cell needs them, so that no line ends in one and the columns after
 * a wide cell fall back into line. With no `cells` this writes the headings.
 */
static int put_streamed_row(struct table *table, const union cell *cells)
{
	struct output *output = table->output;
	int owed = 0, least = 0;

	for (size_t i = 0; i < table->options.column_count; i++) {
		const struct column *column = &table->options.columns[i];
		bool aligns_left = column->type == COLUMN_TEXT;
		char text[CELL_MAX_BYTES], *end, *at;
		int padding, spaces;

		if (!column->heading)
			continue;
		end = cells ? cell_put_text(text, column->type, cells[i])
			    : stpcpy(text, column->heading);
		padding = MAX(column->width, (int)strlen(column->heading)) -
			  (aligns_left ? count_characters(text, end) : (int)(end - text));
		spaces = MIN(MAX(owed + (aligns_left ? 0 : padding), least), MAX_PADDING);
		at = output_reserve(output, MAX_PADDING + CELL_MAX_BYTES);
		memset(at, ' ', spaces);
		output->cursor = mempcpy(at + spaces, text, end - text);
		owed += padding - spaces + 1;
		least = 1;
	}
	output_write(output, "\n", 1);
	return 0;
}

static int begin_streamed(struct table *table)
{
	if (table->blocks)
		output_string(table->output, "\n");
	return put_streamed_row(table, NULL);
}

static int end_streamed(struct table *table)
{
	return table->output->failure;
}

const struct table_style table_streamed_text = {
	.begin_block = begin_streamed,
	.put_row = put_streamed_row,
	.end_block = end_streamed,
	.finish = finish_text,
};

static void release_fitted(struct table *table)
{
	scols_unref_table(table->held);
	table->held = NULL;
}

/* The headings are an ordinary line, because libsmartcols prints nothing of an empty table. */
static int put_fitted_row(struct table *table, const union cell *cells)
{
	struct libscols_line *line = scols_table_new_line(table->held, NULL);
	size_t shown = 0;

	if (!line)
		return -ENOMEM;
	for (size_t i = 0; i < table->options.column_count; i++) {
		const struct column *column = &table->options.columns[i];
		char text[CELL_MAX_BYTES];

		if (!column->heading)
			continue;
		if (cells)
			*cell_put_text(text, column->type, cells[i]) = '\0';
		if (scols_line_set_data(line, shown++, cells ? text : column->heading))
			return -ENOMEM;
	}
	return 0;
}

static int begin_fitted(struct table *table)
{
	table->held = scols_new_table();
	if (!table->held || scols_table_set_column_separator(table->held, "  "))
		return -ENOMEM;
	scols_table_set_termforce(table->held, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noheadings(table->held, true);
	for (size_t i = 0; i < table->options.column_count; i++) {
		const struct column *column = &table->options.columns[i];
		int flags = column->type == COLUMN_TEXT ? 0 : SCOLS_FL_RIGHT;

		if (column->heading && !scols_table_new_column(table->held, "", 0, flags))
			return -ENOMEM;
	}
	if (table->blocks)
		output_string(table->output, "\n");
	return put_fitted_row(table, NULL);
}

static int end_fitted(struct table *table)
{
	char *text = NULL;
	int result = scols_print_table_to_string(table->held, &text);

	if (!result)
		output_printf(table->output, "%s\n", text);
	free(text);
	release_fitted(table);
	return result;
}

const struct table_style table_fitted_text = {
	.begin_block = begin_fitted,
	.put_row = put_fitted_row,
	.end_block = end_fitted,
	.finish = finish_text,
	.release = release_fitted,
};
