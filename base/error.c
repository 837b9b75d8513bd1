#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void error_describe(struct error *error, const char *format, ...)
{
	char raw[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	text_sanitize(error->message, sizeof(error->message), raw, strlen(raw));
}

const char *error_message(const struct error *error, int result)
{
	return error->message[0] ? error->message : strerror(-result);
}
