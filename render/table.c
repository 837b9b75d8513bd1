#include "render/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "render/table_style.h"

static const struct table_style *choose_style(const struct table_options *options)
{
	if (options->format == FORMAT_JSON)
		return &table_json;
	if (options->format == FORMAT_CSV)
		return &table_csv;
	return options->fit ? &table_fitted_text : &table_streamed_text;
}

struct table *table_open(struct output *output, const struct table_options *options)
{
	struct table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->output = output;
	table->options = *options;
	table->style = choose_style(options);
	return table;
}

static int begin_block(struct table *table)
{
	int result = table->style->begin_block(table);

	table->in_block = !result;
	table->blocks++;
	table->rows = 0;
	return result;
}

int table_row(struct table *table, const union cell *cells)
{
	int result = table->in_block ? 0 : begin_block(table);

	if (!result)
		result = table->style->put_row(table, cells);
	table->rows++;
	return result ? result : table->output->failure;
}

int table_break(struct table *table)
{
	int result = 0;

	if (table->in_block && table->style->end_block) {
		table->in_block = false;
		result = table->style->end_block(table);
	}
	return result ? result : table->output->failure;
}

int table_note(struct table *table, const char *format, ...)
{
	va_list arguments;
	char *note;
	int length;

	if (array_reserve(table->notes, table->note_capacity, table->note_count + 1))
		return -ENOMEM;
	va_start(arguments, format);
	length = vasprintf(&note, format, arguments);
	va_end(arguments);
	if (length < 0)
		return -ENOMEM;
	text_sanitize(note, length + 1, note, length);
	table->notes[table->note_count++] = note;
	return 0;
}

int table_finish(struct table *table, const struct warnings *warnings)
{
	int result = table->blocks ? 0 : begin_block(table);

	if (!result)
		result = table_break(table);
	if (!result && table->style->finish)
		table->style->finish(table, warnings);
	return result ? result : table->output->failure;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	if (table->style->release)
		table->style->release(table);
	for (size_t i = 0; i < table->note_count; i++)
		free(table->notes[i]);
	free(table->notes);
	free(table);
}
