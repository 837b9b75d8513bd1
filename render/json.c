/* The JSON format. A table has one row on each line, and a document is its tree, indented. */
#include <inttypes.h>
#include <string.h>

#include "render/backend.h"

/* This is room for a cell, its key and the punctuation around them. */
#define MAX_FIELD_BYTES (MAX_CELL_BYTES + 256)

static char *put_text(char *target, const char *raw)
{
	char text[MAX_CELL_TEXT];

	*target++ = '"';
	for (const char *at = text, *end = put_sanitized(text, raw); at < end; at++) {
		if (*at == '"' || *at == '\\')
			*target++ = '\\';
		*target++ = *at;
	}
	*target++ = '"';
	return target;
}

static void write_text(struct output *output, const char *text)
{
	output->cursor = put_text(output_reserve(output, MAX_CELL_BYTES), text);
}

static int begin_rows(struct table *table)
{
	output_printf(table->output, "{\"schema\":1,\"%s\":[\n", table->options.key);
	return 0;
}

/* The comma leads, so that a row of a live trace is a whole line as soon as it is known. */
static int put_row(struct table *table, const struct value *values)
{
	const struct column *columns = table->options.columns;
	struct output *output = table->output;

	output_write(output, table->row_count ? ",{" : " {", 2);
	for (size_t i = 0; i < table->options.column_count; i++) {
		char *at = output_reserve(output, MAX_FIELD_BYTES);

		if (i)
			*at++ = ',';
		*at++ = '"';
		at = stpcpy(at, columns[i].key);
		*at++ = '"';
		*at++ = ':';
		if (!values[i].is_set)
			output->cursor = stpcpy(at, "null");
		else if (columns[i].type == TYPE_TEXT)
			output->cursor = put_text(at, values[i].text);
		else if (columns[i].type == TYPE_TIMESTAMP)
			output->cursor = stpcpy(
				put_plain_number(stpcpy(at, "\""), TYPE_TIMESTAMP, &values[i]),
				"\"");
		else
			output->cursor = put_plain_number(at, columns[i].type, &values[i]);
	}
	output_write(output, "}\n", 2);
	return 0;
}

static void finish(struct table *table, const struct warnings *warnings)
{
	struct output *output = table->output;

	output_string(output, "],\n\"notes\":[");
	for (size_t i = 0; i < table->note_count; i++) {
		output_string(output, i ? "," : "");
		write_text(output, table->notes[i]);
	}
	output_string(output, "],\n\"warnings\":[");
	for (size_t i = 0; warnings && i < warnings->count; i++) {
		const struct warning *warning = &warnings->list[i];

		output_printf(output, "%s{\"kind\":\"%s\",\"message\":", i ? "," : "",
			      warning->kind);
		write_text(output, warning->message);
		output_printf(output, ",\"repeats\":%" PRIu64 "}", warning->repeats);
	}
	output_string(output, "]}\n");
}

static int write_piece(const char *bytes, size_t length, void *output)
{
	output_write(output, bytes, length);
	return 0;
}

static int write_tree(struct document *doc, const struct layout *layout)
{
	(void)layout;
	if (json_dump_callback(doc->root, write_piece, doc->output,
			       JSON_INDENT(2) | JSON_REAL_PRECISION(12)))
		return -ENOMEM;
	output_string(doc->output, "\n");
	return 0;
}

const struct backend backend_json = {
	.begin_block = begin_rows,
	.put_row = put_row,
	.finish = finish,
	.write_document = write_tree,
};
