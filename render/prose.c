#include "render/prose.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_TEXT 2048

struct line {
	char text[MAX_TEXT];
};

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static int count_characters(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += starts_character(*text);
	return count;
}

/* The bytes that the first `count` characters take. */
static size_t measure_characters(const char *text, int count)
{
	size_t length = 0;

	while (text[length] && (!starts_character(text[length]) || count-- > 0))
		length++;
	return length;
}

static void compose(struct line *line, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

static void compose(struct line *line, const char *format, va_list arguments)
{
	vsnprintf(line->text, sizeof(line->text), format, arguments);
	text_sanitize(line->text, sizeof(line->text), line->text, strlen(line->text));
}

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

static void start_heading(struct output *output, struct line *line)
{
	line->text[measure_characters(line->text, PROSE_COLUMNS)] = '\0';
	output_string(output, "\n");
	emphasize(output, EMPHASIS_STRONG, line->text);
}

void prose_heading(struct output *output, const char *format, ...)
{
	struct line line;
	va_list arguments;

	va_start(arguments, format);
	compose(&line, format, arguments);
	va_end(arguments);
	start_heading(output, &line);
	output_string(output, "\n");
}

void prose_chapter(struct output *output, const char *format, ...)
{
	char rule[PROSE_COLUMNS + 1] = "";
	struct line line;
	va_list arguments;
	int room;

	va_start(arguments, format);
	compose(&line, format, arguments);
	va_end(arguments);
	start_heading(output, &line);
	room = PROSE_COLUMNS - count_characters(line.text);
	if (room > 1) {
		memset(rule, '-', room);
		rule[0] = ' ';
	}
	emphasize(output, EMPHASIS_FAINT, rule);
	output_string(output, "\n");
}

/* A number stays on the line of the unit that follows it. */
static bool may_break_at(const char *text, size_t at)
{
	return text[at] == ' ' && !(text[at - 1] >= '0' && text[at - 1] <= '9');
}

/* The bytes that go on this line. A word longer than a line, such as a path, is kept whole. */
static size_t measure_line(const char *text, int room)
{
	size_t fitting = measure_characters(text, room);

	if (!text[fitting])
		return fitting;
	for (size_t length = fitting; length; length--)
		if (may_break_at(text, length))
			return length;
	return fitting + strcspn(text + fitting, " ");
}

void prose_paragraph(struct output *output, enum emphasis lead_emphasis, const char *lead,
		     const char *format, ...)
{
	int indent = count_characters(lead);
	struct line line;
	const char *rest = line.text;
	va_list arguments;

	va_start(arguments, format);
	compose(&line, format, arguments);
	va_end(arguments);
	emphasize(output, lead_emphasis, lead);
	for (;;) {
		size_t length = measure_line(rest, MAX(PROSE_COLUMNS - indent, 1));

		output_printf(output, "%.*s\n", (int)length, rest);
		rest += length + strspn(rest + length, " ");
		if (!*rest)
			return;
		output_printf(output, "%*s", indent, "");
	}
}

static void append_cell(struct line *line, int width, const char *cell)
{
	size_t used = strlen(line->text);
	char clean[4 * PROSE_COLUMNS];
	int padding;

	text_sanitize(clean, sizeof(clean), cell, strlen(cell));
	if (width < 0 && count_characters(clean) > -width)
		memcpy(clean + measure_characters(clean, -width - 1), "~", sizeof("~"));
	padding = MAX(abs(width) - count_characters(clean), 0);
	snprintf(line->text + used, sizeof(line->text) - used, "%s%*s%s%*s",
		 used ? " " : PROSE_INDENT, width > 0 ? padding : 0, "", clean,
		 width < 0 ? padding : 0, "");
}

static void print_row(struct output *output, enum emphasis emphasis, const int *widths,
		      const char *const *cells)
{
	struct line line = { "" };

	for (size_t i = 0; widths[i]; i++)
		append_cell(&line, widths[i], cells[i]);
	for (size_t end = strlen(line.text); end && line.text[end - 1] == ' '; end--)
		line.text[end - 1] = '\0';
	emphasize(output, emphasis, line.text);
	output_string(output, "\n");
}

void prose_row(struct output *output, const int *widths, const char *const *cells)
{
	print_row(output, EMPHASIS_NONE, widths, cells);
}

void prose_header(struct output *output, const int *widths, const char *const *cells)
{
	print_row(output, EMPHASIS_FAINT, widths, cells);
}

struct bar prose_bar(double share, int longest)
{
	size_t length = lround(share * longest);
	struct bar bar = { "" };

	memset(bar.text, length ? '#' : '.', share > 0 ? MAX(length, 1) : 0);
	return bar;
}
