#include "formats/import/text/dialect.h"

#include "base/util.h"

#define MAX_EVENT_BYTES 256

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

static void drop_suffix(struct span *line, const char *suffix)
{
	if (span_length(*line) >= strlen(suffix) &&
	    span_is((struct span){ line->end - strlen(suffix), line->end }, suffix)) {
		line->end -= strlen(suffix);
		trim_end(line);
	}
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
	/* Older systrace pages hold the text in a JavaScript string. */
	drop_suffix(&line, "\\n\\");
	drop_suffix(&line, "\\n\";");
	return line;
}

bool unquote_line(struct span *line, char copy[MAX_LINE_BYTES])
{
	struct span rest = *line;
	char *end = copy;

	while (rest.end > rest.at && strchr(",;\t", rest.end[-1]))
		rest.end--;
	if (span_length(rest) < 3 || *rest.at++ != '"' || *--rest.end != '"')
		return false;
	while (rest.at < rest.end) {
		/* A single quote within ends a cell, so this is a row of a table. */
		if (*rest.at == '"' && (++rest.at == rest.end || *rest.at != '"'))
			return false;
		*end++ = *rest.at++;
	}
	*line = (struct span){ copy, end };
	trim_end(line);
	return !scan_end(line);
}

/* A range and a name, or a time such as "1.000250:", show that two events have run together. */
static bool holds_event(struct span text)
{
	const char *plus = span_find(text, " + ");

	if (plus && memchr(plus, '[', text.end - plus))
		return true;
	while ((text.at = memchr(text.at, '.', span_length(text)))) {
		const char *fraction = ++text.at;

		while (text.at < text.end && is_digit(*text.at))
			text.at++;
		if (text.at - fraction >= 6 && !scan_end(&text) &&
		    (*text.at == ':' || is_digit(*text.at)))
			return true;
	}
	return false;
}

/* An event ends with a bracket or a number. A second number after that is damage, not a remark. */
const char *find_remark(struct span line, const char *from)
{
	for (const char *at = from + 1; at < line.end && at - line.at < MAX_EVENT_BYTES; at++) {
		struct span remark = { at, line.end };
		bool follows_number = is_digit(at[-1]) && is_blank(*at);

		if (!follows_number && at[-1] != ']' && at[-1] != ')')
			continue;
		scan_blanks(&remark);
		if (!(follows_number && is_digit(*remark.at)) && !holds_event(remark))
			return at;
	}
	return NULL;
}
