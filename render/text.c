/* The text format: streamed and fitted tables, and documents that wrap at PROSE_COLUMNS. */
#include "base/text.h"

#include <libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/digits.h"
#include "render/backend.h"

/* No column asks for more padding than this. */
#define MAX_PADDING 256
#define MAX_LINE_BYTES 2048

/* Most cells are ASCII, and a long table spends much of its time here. */
static int width_of(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (unlikely(text[i] & 0x80))
			return (int)text_width(text, length);
	return (int)length;
}

/* Returns the length in bytes of the whole characters that fit in `width` columns. */
static size_t length_within(const char *text, int width)
{
	size_t length = 0;

	while (text[length]) {
		size_t bytes = 1;

		while ((text[length + bytes] & 0xc0) == 0x80)
			bytes++;
		width -= width_of(text + length, bytes);
		if (width < 0)
			break;
		length += bytes;
	}
	return length;
}

static char *put_value(char *target, enum value_type type, const struct value *value)
{
	if (!value->is_set || (type == TYPE_TEXT && !*value->text))
		return stpcpy(target, "-");
	switch (type) {
	case TYPE_TEXT:
		return put_sanitized(target, value->text);
	case TYPE_INTEGER:
		return put_plain_number(target, type, value);
	case TYPE_DURATION:
		return stpcpy(target, format_duration(value->integer).text);
	case TYPE_TIME:
		target = put_unsigned(target, value->integer / NS_PER_S);
		*target++ = '.';
		return put_digits(target, value->integer % NS_PER_S / NS_PER_US, 6);
	case TYPE_REAL:
		return put_real(target, value->real, 2);
	default:
		return stpcpy(target,
			      format_figure(type, type_is_real(type) ? value->real
								     : (double)value->integer)
				      .text);
	}
}

static bool shows_time_of_day(const struct table *table, const struct column *column)
{
	return column->type == TYPE_TIME && table->options.zero_of_day_ns &&
	       *table->options.zero_of_day_ns >= 0;
}

/* Writes the column's heading if `value` is NULL. A time of day drops its heading's "(s)". */
static char *put_cell(char *target, const struct table *table, const struct column *column,
		      const struct value *value)
{
	uint64_t us, seconds;

	if (likely(!shows_time_of_day(table, column)) || (value && !value->is_set))
		return value ? put_value(target, column->type, value)
			     : stpcpy(target, column->heading);
	if (!value)
		return target + sprintf(target, "%*.*s", (int)strlen("03:00:15.250000"),
					(int)strcspn(column->heading, "("), column->heading);
	us = ((uint64_t)*table->options.zero_of_day_ns + value->integer) / NS_PER_US;
	seconds = us / 1000000;
	return target + sprintf(target, "%02d:%02d:%02d.%06d", (int)(seconds / 3600 % 24),
				(int)(seconds / 60 % 60), (int)(seconds % 60), (int)(us % 1000000));
}

/*
 * Spaces are owed until the next cell needs them, so that no line ends in one and the columns after
 * an overlong cell fall back into line. If `values` is NULL, this writes the headings.
 */
static int put_streamed_row(struct table *table, const struct value *values)
{
	struct output *output = table->output;
	int owed = 0, min_spaces = 0;

	for (size_t i = 0; i < table->options.column_count; i++) {
		const struct column *column = &table->options.columns[i];
		bool aligns_left = column->type == TYPE_TEXT;
		char text[MAX_CELL_TEXT], *end, *at;
		int padding, spaces;

		if (!column->heading)
			continue;
		end = put_cell(text, table, column, values ? &values[i] : NULL);
		padding = MAX(column->width, (int)strlen(column->heading)) -
			  (aligns_left ? width_of(text, end - text) : (int)(end - text));
		if (unlikely(shows_time_of_day(table, column)))
			padding = MAX(padding, 0);
		spaces = MIN(MAX(owed + (aligns_left ? 0 : padding), min_spaces), MAX_PADDING);
		at = output_reserve(output, MAX_PADDING + MAX_CELL_TEXT);
		memset(at, ' ', spaces);
		output->cursor = mempcpy(at + spaces, text, end - text);
		owed += padding - spaces + 1;
		min_spaces = 1;
	}
	output_write(output, "\n", 1);
	return 0;
}

/* The headings are an ordinary line, because libsmartcols prints nothing of an empty table. */
static int put_fitted_row(struct table *table, const struct value *values)
{
	struct libscols_line *line = scols_table_new_line(table->state, NULL);
	size_t shown = 0;

	if (!line)
		return -ENOMEM;
	for (size_t i = 0; i < table->options.column_count; i++) {
		const struct column *column = &table->options.columns[i];
		char text[MAX_CELL_TEXT];

		if (!column->heading)
			continue;
		*put_cell(text, table, column, values ? &values[i] : NULL) = '\0';
		if (scols_line_set_data(line, shown++, text))
			return -ENOMEM;
	}
	return 0;
}

static int put_row(struct table *table, const struct value *values)
{
	return table->options.fit ? put_fitted_row(table, values) : put_streamed_row(table, values);
}

static int create_fitted(struct table *table)
{
	struct libscols_table *fitted = table->state = scols_new_table();

	if (!fitted || scols_table_set_column_separator(fitted, "  "))
		return -ENOMEM;
	scols_table_set_termforce(fitted, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noheadings(fitted, true);
	for (size_t i = 0; i < table->options.column_count; i++) {
		const struct column *column = &table->options.columns[i];
		int flags = column->type == TYPE_TEXT ? 0 : SCOLS_FL_RIGHT;

		if (column->heading && !scols_table_new_column(fitted, "", 0, flags))
			return -ENOMEM;
	}
	return 0;
}

static void free_fitted(struct table *table)
{
	scols_unref_table(table->state);
	table->state = NULL;
}

static int begin_block(struct table *table)
{
	if (table->options.fit && create_fitted(table))
		return -ENOMEM;
	if (table->block_count)
		output_string(table->output, "\n");
	return put_row(table, NULL);
}

static int end_block(struct table *table)
{
	char *text = NULL;
	int result;

	if (!table->options.fit)
		return 0;
	result = scols_print_table_to_string(table->state, &text);
	if (!result)
		output_printf(table->output, "%s\n", text);
	free(text);
	free_fitted(table);
	return result;
}

/* The command prints the warnings, on standard error. */
static void finish(struct table *table, const struct warnings *warnings)
{
	(void)warnings;
	for (size_t i = 0; i < table->note_count; i++)
		output_printf(table->output, "%s%s\n", i ? "" : "\n", table->notes[i]);
}

struct line {
	char text[MAX_LINE_BYTES];
};

static void emphasize(struct output *output, enum emphasis emphasis, const char *text)
{
	static const char *const codes[] = {
		[EMPHASIS_STRONG] = "1",
		[EMPHASIS_FAINT] = "2",
		[EMPHASIS_WARNING] = "1;33",
		[EMPHASIS_CRITICAL] = "1;31",
	};

	if (emphasis != EMPHASIS_NONE && output_wants_colour(output))
		output_printf(output, "\033[%sm%s\033[0m", codes[emphasis], text);
	else
		output_string(output, text);
}

static void put_title(struct document *doc, const char *text, bool is_ruled)
{
	char rule[PROSE_COLUMNS + 1] = "";
	struct line line;
	int room;

	snprintf(line.text, sizeof(line.text), "%.*s", (int)length_within(text, PROSE_COLUMNS),
		 text);
	output_string(doc->output, "\n");
	emphasize(doc->output, EMPHASIS_STRONG, line.text);
	room = PROSE_COLUMNS - width_of(line.text, strlen(line.text));
	if (room > 1) {
		memset(rule, '-', room);
		rule[0] = ' ';
	}
	if (is_ruled)
		emphasize(doc->output, EMPHASIS_FAINT, rule);
	output_string(doc->output, "\n");
}

/* A number stays on the line of the unit that follows it. */
static bool may_break_at(const char *text, size_t at)
{
	return text[at] == ' ' && !(text[at - 1] >= '0' && text[at - 1] <= '9');
}

/* Returns the bytes that go on this line. A longer word, such as a path, is kept whole. */
static size_t line_length(const char *text, int room)
{
	size_t fitting = length_within(text, room);

	if (!text[fitting])
		return fitting;
	for (size_t length = fitting; length; length--)
		if (may_break_at(text, length))
			return length;
	return fitting + strcspn(text + fitting, " ");
}

static void put_prose(struct document *doc, enum emphasis lead_emphasis, const char *lead,
		      const char *rest)
{
	int indent = width_of(lead, strlen(lead));

	emphasize(doc->output, lead_emphasis, lead);
	for (;;) {
		size_t length = line_length(rest, MAX(PROSE_COLUMNS - indent, 1));

		output_printf(doc->output, "%.*s\n", (int)length, rest);
		rest += length + strspn(rest + length, " ");
		if (!*rest)
			return;
		output_printf(doc->output, "%*s", indent, "");
	}
}

static void put_verbatim(struct document *doc, const char *lead, const char *text)
{
	output_printf(doc->output, "%s%s\n", lead, text);
}

struct bar prose_bar(double share, int max_marks)
{
	size_t length = lround(share * max_marks);
	struct bar bar = { "" };

	memset(bar.text, length ? '#' : '.', share > 0 ? MAX(length, 1) : 0);
	return bar;
}

static void append_cell(struct line *line, const struct column *column, const char *cell)
{
	bool aligns_left = column->type == TYPE_TEXT && !column->aligns_right;
	size_t used = strlen(line->text);
	char clean[4 * PROSE_COLUMNS + 2];
	size_t length = text_sanitize(clean, sizeof(clean) - 2, cell, strlen(cell));
	int padding;

	if (aligns_left && width_of(clean, length) > column->width)
		length = stpcpy(clean + length_within(clean, column->width - 1), "~") - clean;
	padding = MAX(column->width - width_of(clean, length), 0);
	snprintf(line->text + used, sizeof(line->text) - used, "%s%*s%s%*s",
		 used ? " " : PROSE_INDENT, aligns_left ? 0 : padding, "", clean,
		 aligns_left ? padding : 0, "");
}

/* A row that holds only spaces, such as one of empty headings, is left out. */
static void put_line(struct document *doc, enum emphasis emphasis, struct line *line)
{
	for (size_t end = strlen(line->text); end && line->text[end - 1] == ' '; end--)
		line->text[end - 1] = '\0';
	if (!line->text[0])
		return;
	emphasize(doc->output, emphasis, line->text);
	output_string(doc->output, "\n");
}

static void put_headings(struct document *doc)
{
	struct line line = { "" };

	for_each_column(column, doc)
		if (column->heading)
			append_cell(&line, column, column->heading);
	put_line(doc, EMPHASIS_FAINT, &line);
}

static void put_object_row(struct document *doc, const char *label, const json_t *row)
{
	struct line line = { "" };

	for_each_column(column, doc) {
		if (!column->heading)
			continue;
		doc->cell[0] = '\0';
		document_cell(doc, column, label, row);
		append_cell(&line, column, doc->cell);
	}
	put_line(doc, EMPHASIS_NONE, &line);
}

static void put_cells(struct document *doc, const char *const *cells)
{
	struct line line = { "" };

	for_each_column(column, doc)
		if (column->heading)
			append_cell(&line, column, *cells++);
	put_line(doc, EMPHASIS_NONE, &line);
}

static int write_page(struct document *doc, const struct layout *layout)
{
	layout->page(doc);
	return 0;
}

const struct backend backend_text = {
	.begin_block = begin_block,
	.put_row = put_row,
	.end_block = end_block,
	.finish = finish,
	.free = free_fitted,
	.write_document = write_page,
	.section = prose_section,
	.end_section = prose_end_section,
	.paragraph = prose_text,
	.headings = put_headings,
	.row = put_object_row,
	.print = prose_print,
	.title = put_title,
	.prose = put_prose,
	.line = put_verbatim,
	.cells = put_cells,
};
