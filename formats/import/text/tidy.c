#include "formats/import/text/dialect.h"

#include "base/util.h"

static const struct replacement {
	const char *text;
	char letter;
} replacements[] = {
	{ "\xc2\xa0", ' ' },
	{ "&nbsp;", ' ' },
	{ "&lt;", '<' },
	{ "&gt;", '>' },
};

static bool has_odd_bytes(struct span line)
{
	static const char odd[] = { '\xa0', '&', '\33', '\0' };

	for (size_t i = 0; i < ARRAY_SIZE(odd); i++)
		if (memchr(line.at, odd[i], span_length(line)))
			return true;
	return false;
}

static bool take_prefix(struct span *line, const char *text)
{
	return !is_blank(*line->at) && scan_text(line, text);
}

static char take_letter(struct span *line, char previous)
{
	for (size_t i = 0; i < ARRAY_SIZE(replacements); i++)
		if (take_prefix(line, replacements[i].text))
			return replacements[i].letter;
	/* This is Latin-1's no-break space, unless it continues a UTF-8 character. */
	if (*line->at++ == '\xa0' && !(previous & 0x80))
		return ' ';
	return line->at[-1];
}

/* Web pages have no-break spaces and entities, grep adds colours, and a crash leaves zeroes. */
static struct span replace_odd_bytes(struct span line, char *copy)
{
	char *end = copy, letter = ' ';

	while (line.at < line.end) {
		if (take_prefix(&line, "\33[")) {
			while (line.at < line.end && *line.at++ < '@')
				;
		} else if ((letter = take_letter(&line, letter))) {
			*end++ = letter;
		}
	}
	return (struct span){ copy, end };
}

struct span tidy_line(struct span line, char copy[MAX_LINE_BYTES])
{
	if (has_odd_bytes(line))
		line = replace_odd_bytes(line, copy);
	scan_text(&line, "\xef\xbb\xbf");
	/* A mail quotes with '>'. */
	while (scan_text(&line, ">"))
		;
	trim_end(&line);
	return line;
}

/* This may cut at a remap's own arrow, "<- (8,1)". That is harmless: the rest cannot be parsed. */
bool drop_remark(struct span *line)
{
	for (const char *at = line->end - 1; at > line->at; at--) {
		if (is_blank(at[-1]) && (*at == '<' || *at == '#')) {
			line->end = at;
			trim_end(line);
			return true;
		}
	}
	return false;
}
