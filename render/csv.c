/* The CSV format. */
#include <string.h>

#include "render/backend.h"

/* Some spreadsheets skip spaces before they look for a formula. */
static bool looks_like_formula(const char *text)
{
	while (*text == ' ')
		text++;
	return *text == '=' || *text == '+' || *text == '-' || *text == '@';
}

static char *put_text(char *target, const char *raw)
{
	char text[MAX_CELL_TEXT];
	bool quoted;

	*put_sanitized(text, raw) = '\0';
	/* In much of Europe a spreadsheet starts a new cell at a semicolon. */
	quoted = strpbrk(text, ",;\"");
	if (quoted)
		*target++ = '"';
	if (looks_like_formula(text))
		*target++ = '\'';
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			*target++ = '"';
		*target++ = *at;
	}
	if (quoted)
		*target++ = '"';
	return target;
}

static int put_header(struct table *table)
{
	for (size_t i = 0; i < table->options.column_count; i++)
		output_printf(table->output, "%s%c", table->options.columns[i].key,
			      i + 1 < table->options.column_count ? ',' : '\n');
	return 0;
}

static int put_row(struct table *table, const struct value *values)
{
	const struct column *columns = table->options.columns;
	size_t count = table->options.column_count;
	struct output *output = table->output;

	for (size_t i = 0; i < count; i++) {
		char *at = output_reserve(output, MAX_CELL_BYTES + 1);

		if (values[i].is_set)
			at = columns[i].type == TYPE_TEXT
				     ? put_text(at, values[i].text)
				     : put_plain_number(at, columns[i].type, &values[i]);
		*at++ = i + 1 < count ? ',' : '\n';
		output->cursor = at;
	}
	return 0;
}

const struct backend backend_csv = {
	.begin_block = put_header,
	.put_row = put_row,
	.write_document = document_write_rows,
};
