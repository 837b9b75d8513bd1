#include "parse/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/workers.h"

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

int console_parse_threads(unsigned *threads, const char *text, struct error *error)
{
	uint64_t count;

	if (parse_count(text, MAX_THREADS, &count) || !count)
		return error_set(error, EINVAL, "'%s' is not a number of threads from 1 to %d",
				 text, MAX_THREADS);
	*threads = count;
	return 0;
}

/* A pager reads single keys, so it turns the terminal's line editing off. */
static bool has_pager(void)
{
	struct termios terminal;

	return !tcgetattr(STDERR_FILENO, &terminal) && !(terminal.c_lflag & ICANON);
}

void progress_update(struct progress *progress, double share, const struct output *output)
{
	bool may_be_showing = output && output_may_be_showing(output);
	int64_t now_ns;

	if (progress->next_draw_ns < 0 || share < 0)
		return;
	/* Rows on the screen are progress enough, and a bar would garble them. */
	if (share >= 1 || (may_be_showing && output->is_terminal)) {
		progress_erase(progress);
		return;
	}
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (!progress->next_draw_ns)
		progress->next_draw_ns = isatty(STDERR_FILENO) ? now_ns + NS_PER_S : -1;
	if (progress->next_draw_ns < 0 || now_ns < progress->next_draw_ns)
		return;
	progress->next_draw_ns = now_ns + 100 * NS_PER_MS;
	if (may_be_showing && has_pager())
		return;
	/* The cursor goes back, so that what the pipe's reader prints takes the place of the bar.
	 */
	fprintf(stderr, "\r[%-*.*s] %3.0f%%%s", BAR_WIDTH, (int)(share * BAR_WIDTH), BAR,
		share * 100, may_be_showing ? "\r" : "");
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
