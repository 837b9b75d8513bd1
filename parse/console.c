#include "parse/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define BAR "########################################"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)

int usage_error(const struct command_help *help, const char *format, ...)
{
	char message[sizeof(struct error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_sanitize(message, sizeof(message), message, strlen(message));
	fprintf(stderr, "%s: %s\nTry '%s --help'.\n", help->name, message, help->name);
	return STATUS_USAGE;
}

int console_parse_options(int argc, char **argv, const struct command_help *help,
			  const struct option_group *groups, size_t group_count, int *status)
{
	struct error error = { 0 };
	int operand = options_parse(argc, argv, groups, group_count, &error);

	*status = operand < 0 ? usage_error(help, "%s", error.message) : STATUS_DONE;
	if (operand == OPTIONS_WANT_HELP && options_write_help(stdout, help, groups, group_count))
		*status = STATUS_FAILED;
	return MAX(operand, 0);
}

void progress_update(struct progress *progress, double share)
{
	int64_t now_ns;

	if (progress->next_draw_ns < 0 || share < 0)
		return;
	if (share >= 1) {
		progress_erase(progress);
		return;
	}
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (!progress->next_draw_ns)
		progress->next_draw_ns = isatty(STDERR_FILENO) ? now_ns + NS_PER_S : -1;
	if (progress->next_draw_ns < 0 || now_ns < progress->next_draw_ns)
		return;
	fprintf(stderr, "\r[%-*.*s] %3.0f%%", BAR_WIDTH, (int)(share * BAR_WIDTH), BAR,
		share * 100);
	progress->next_draw_ns = now_ns + 100 * NS_PER_MS;
	progress->drawn = true;
}

void progress_erase(struct progress *progress)
{
	if (progress->drawn)
		fprintf(stderr, "\r%*s\r", BAR_WIDTH + 7, "");
	progress->drawn = false;
}

int console_finish(const struct warnings *warnings, bool strict, int result,
		   const struct error *error)
{
	size_t count = warnings ? warnings->count : 0;

	if (result == -EPIPE)
		return STATUS_DONE;
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "ioparse: warning: %s: %s\n", warnings->list[i].kind,
			warnings->list[i].message);
	if (result < 0) {
		fprintf(stderr, "ioparse: %s\n", error_message(error, result));
		return STATUS_FAILED;
	}
	return strict && count ? STATUS_STRICT : STATUS_DONE;
}
