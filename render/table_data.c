/* Tables for programs: JSON with a row on each line, and CSV. */
#include <inttypes.h>
#include <string.h>

#include "render/table_cell.h"
#include "render/table_style.h"

/* A cell, its key and the punctuation around them. */
#define FIELD_MAX_BYTES (CELL_MAX_BYTES + 256)

static void put_json_string(struct output *output, const char *text)
{
	output->cursor = cell_put_json(output_reserve(output, CELL_MAX_BYTES), COLUMN_TEXT,
				       (union cell){ .text = text });
}

static int begin_json(struct table *table)
{
	output_printf(table->output, "{\"schema\":1,\"%s\":[\n", table->options.key);
	return 0;
}

/* The comma leads, so that a row of a live trace is a whole line as soon as it is known. */
static int put_json_row(struct table *table, const union cell *cells)
{
	const struct column *columns = table->options.columns;
	struct output *output = table->output;

	output_write(output, table->rows ? ",{" : " {", 2);
	for (size_t i = 0; i < table->options.column_count; i++) {
		char *at = output_reserve(output, FIELD_MAX_BYTES);

		if (i)
			*at++ = ',';
		*at++ = '"';
		at = stpcpy(at, columns[i].key);
		*at++ = '"';
		*at++ = ':';
		output->cursor = cell_put_json(at, columns[i].type, cells[i]);
	}
	output_write(output, "}\n", 2);
	return 0;
}

static void finish_json(struct table *table, const struct warnings *warnings)
{
	struct output *output = table->output;

	output_string(output, "],\n\"notes\":[");
	for (size_t i = 0; i < table->note_count; i++) {
		output_string(output, i ? "," : "");
		put_json_string(output, table->notes[i]);
	}
	output_string(output, "],\n\"warnings\":[");
	for (size_t i = 0; warnings && i < warnings->count; i++) {
		const struct warning *warning = &warnings->list[i];

		output_printf(output, "%s{\"kind\":\"%s\",\"message\":", i ? "," : "",
			      warning->kind);
		put_json_string(output, warning->message);
		output_printf(output, ",\"repeats\":%" PRIu64 "}", warning->repeats);
	}
	output_string(output, "]}\n");
}

const struct table_style table_json = {
	.begin_block = begin_json,
	.put_row = put_json_row,
	.finish = finish_json,
};

static int begin_csv(struct table *table)
{
	for (size_t i = 0; i < table->options.column_count; i++)
		output_printf(table->output, "%s%c", table->options.columns[i].key,
			      i + 1 < table->options.column_count ? ',' : '\n');
	return 0;
}

static int put_csv_row(struct table *table, const union cell *cells)
{
	const struct column *columns = table->options.columns;
	size_t count = table->options.column_count;
	struct output *output = table->output;

	for (size_t i = 0; i < count; i++) {
		char *at = output_reserve(output, FIELD_MAX_BYTES);

		at = cell_put_csv(at, columns[i].type, cells[i]);
		*at++ = i + 1 < count ? ',' : '\n';
		output->cursor = at;
	}
	return 0;
}

const struct table_style table_csv = {
	.begin_block = begin_csv,
	.put_row = put_csv_row,
};
