#include "render/html/markup.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_TEXT 4096

static void put_escaped(struct output *output, const char *text, size_t length)
{
	char clean[MAX_TEXT];

	text_sanitize(clean, sizeof(clean), text, length);
	for (const char *at = clean; *at;) {
		size_t plain = strcspn(at, "<>&\"'");

		output_write(output, at, plain);
		at += plain;
		if (*at)
			output_printf(output, "&#%d;", *at++);
	}
}

/* `spec` follows the percent sign. Returns what follows the conversion. */
static const char *convert(struct output *output, const char *spec, va_list *arguments)
{
	const char *text;
	int precision = 0;

	if (*spec == '.') {
		precision = spec[1] == '*' ? va_arg(*arguments, int) : spec[1] - '0';
		spec += 2;
	}
	switch (*spec) {
	case 's':
		text = va_arg(*arguments, const char *);
		if (text)
			put_escaped(output, text, strlen(text));
		break;
	case 'd':
		output_printf(output, "%d", va_arg(*arguments, int));
		break;
	case 'z':
		output_printf(output, "%zu", va_arg(*arguments, size_t));
		return spec + 2;
	case 'f':
		output_printf(output, "%.*f", precision, va_arg(*arguments, double));
		break;
	case 'g':
		output_printf(output, "%.*g", precision, va_arg(*arguments, double));
		break;
	case '%':
		output_string(output, "%");
		break;
	default:
		abort(); /* a mistake in a format, which are all constants */
	}
	return spec + 1;
}

void markup(struct output *output, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	while (*format) {
		size_t plain = strcspn(format, "%");

		output_write(output, format, plain);
		format += plain;
		if (*format)
			format = convert(output, format + 1, &arguments);
	}
	va_end(arguments);
}

void markup_device(struct output *output, const json_t *object)
{
	const char *name = json_string_at(object, "device_name");

	if (!name)
		name = json_string_at(object, "name");
	if (name)
		markup(output, "%s (%s)", name, json_string_at(object, "device"));
	else
		markup(output, "%s", json_string_at(object, "device"));
}

void markup_sentence(struct output *output, const char *text)
{
	const char *open, *close;

	while (text && (open = strchr(text, '`')) && (close = strchr(open + 1, '`'))) {
		put_escaped(output, text, open - text);
		output_string(output, "<code>");
		put_escaped(output, open + 1, close - open - 1);
		output_string(output, "</code>");
		text = close + 1;
	}
	markup(output, "%s", text);
}
