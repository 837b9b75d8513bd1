#include "render/table_cell.h"

#include <math.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/text.h"
#include "base/units.h"

/* Up to here a real, in millionths, fits an integer. */
#define LARGEST_PLAIN_REAL 1e12

static bool is_absent(enum column_type type, union cell cell)
{
	if (type == COLUMN_TEXT)
		return !cell.text;
	return type == COLUMN_REAL ? !isfinite(cell.real) : cell.integer < 0;
}

static char *put_sanitized(char *target, const char *text)
{
	size_t length = 0;

	for (; text[length] >= ' ' && text[length] <= '~' && length + 1 < CELL_MAX_TEXT; length++)
		target[length] = text[length];
	if (text[length])
		length = text_sanitize(target, CELL_MAX_TEXT, text, strlen(text));
	return target + length;
}

static char *put_fixed_point(char *target, uint64_t whole, uint64_t fraction, int decimals)
{
	target = put_unsigned(target, whole);
	*target++ = '.';
	return put_digits(target, fraction, decimals);
}

static inline char *put_real(char *target, double value, uint64_t scale, int decimals)
{
	uint64_t scaled;

	if (fabs(value) >= LARGEST_PLAIN_REAL)
		return target + sprintf(target, "%.0f.%0*d", value, decimals, 0);
	scaled = llround(fabs(value) * scale);
	if (value < 0 && scaled)
		*target++ = '-';
	return put_fixed_point(target, scaled / scale, scaled % scale, decimals);
}

/* Six decimals keep the nanoseconds of a figure in milliseconds. */
static char *put_number(char *target, enum column_type type, union cell cell)
{
	if (type != COLUMN_REAL)
		return put_unsigned(target, cell.integer);
	target = put_real(target, cell.real, 1000000, 6);
	while (target[-1] == '0' && target[-2] != '.')
		target--;
	return target;
}

char *cell_put_text(char *target, enum column_type type, union cell cell)
{
	if (is_absent(type, cell) || (type == COLUMN_TEXT && !*cell.text))
		return stpcpy(target, "-");
	switch (type) {
	case COLUMN_TEXT:
		return put_sanitized(target, cell.text);
	case COLUMN_DURATION:
		return stpcpy(target, format_duration(cell.integer).text);
	case COLUMN_TIME:
		return put_fixed_point(target, cell.integer / NS_PER_S,
				       cell.integer % NS_PER_S / NS_PER_US, 6);
	case COLUMN_BYTES:
		return stpcpy(target, format_bytes(cell.integer).text);
	case COLUMN_REAL:
		return put_real(target, cell.real, 100, 2);
	default:
		return put_unsigned(target, cell.integer);
	}
}

char *cell_put_json(char *target, enum column_type type, union cell cell)
{
	char text[CELL_MAX_TEXT];

	if (is_absent(type, cell))
		return stpcpy(target, "null");
	if (type != COLUMN_TEXT)
		return put_number(target, type, cell);
	*target++ = '"';
	for (const char *at = text, *end = put_sanitized(text, cell.text); at < end; at++) {
		if (*at == '"' || *at == '\\')
			*target++ = '\\';
		*target++ = *at;
	}
	*target++ = '"';
	return target;
}

/* Some spreadsheets skip spaces before they look for a formula. */
static bool looks_like_formula(const char *text)
{
	while (*text == ' ')
		text++;
	return *text == '=' || *text == '+' || *text == '-' || *text == '@';
}

char *cell_put_csv(char *target, enum column_type type, union cell cell)
{
	char text[CELL_MAX_TEXT];
	bool quoted;

	if (is_absent(type, cell))
		return target;
	if (type != COLUMN_TEXT)
		return put_number(target, type, cell);
	*put_sanitized(text, cell.text) = '\0';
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
