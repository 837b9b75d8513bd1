/* ioparse's terminal: Ctrl-C, usage, the progress bar, warnings, errors and the exit status. */
#pragma once

#include <signal.h>

#include "base/options.h"
#include "base/output.h"
#include "base/warnings.h"

/* Returns the first operand's index, or 0 after printing help or an error and setting `status`. */
int console_parse_options(int argc, char **argv, const struct command_help *help,
			  const struct option_group *groups, size_t group_count, int *status);
#define THREADS_OPTION(key)                                                                        \
	{                                                                                          \
		key, "threads", "N", "use up to N threads (one for each CPU)"                      \
	}

int console_parse_threads(unsigned *threads, const char *text, struct error *error);
/* Prints the mistake and where the help is. Returns STATUS_USAGE. */
int usage_error(const struct command_help *help, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * From now on SIGINT and SIGTERM set the returned flag, and the process has under a second to end
 * by itself. The same signal again, or SIGHUP, ends it at once.
 */
const volatile sig_atomic_t *console_catch_interrupt(void);
/* Ctrl-C is the normal end of a live trace, so its result may then take as long as it needs. */
void console_wait_after_ctrl_c(bool waits);
/* Works like output_open(), and removes the unfinished file if a signal ends the process. */
int console_open_output(struct output **output, const char *path, struct error *error);

/* Zero this before use. */
struct progress {
	int64_t next_draw_ns; /* negative if standard error is no terminal */
	bool drawn;
};

/*
 * Draws a bar on a terminal once the work has taken a second, unless `output` (may be NULL) is
 * being shown there. It is cheap to call often.
 */
void progress_update(struct progress *progress, double share, const struct output *output);
void progress_erase(struct progress *progress);

/*
 * Prints the warnings (may be NULL) and, if `result` is negative, the error. A closed pipe is
 * no failure and prints nothing. Returns the exit status.
 */
int console_finish(const struct warnings *warnings, bool strict, int result,
		   const struct error *error);
