#include "capture/system/console.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static bool owns_terminal(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

PRINTF_LIKE(2, 0) static void print(const char *ending, const char *format, va_list arguments)
{
	char line[2 * sizeof(struct error)];

	vsnprintf(line, sizeof(line), format, arguments);
	text_sanitize(line, sizeof(line), line, strlen(line));
	fprintf(stderr, "%s%s%s", owns_terminal() ? ERASE_LINE : "", line, ending);
}

void console_print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print("\n", format, arguments);
	va_end(arguments);
}

int console_fail(const struct error *error, int result)
{
	console_print("iocap: %s", error_message(error, result));
	return STATUS_FAILED;
}

void console_status(const char *format, ...)
{
	va_list arguments;

	if (!owns_terminal())
		return;
	va_start(arguments, format);
	print("", format, arguments);
	va_end(arguments);
}
