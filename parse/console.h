/* ioparse's terminal: Ctrl-C, usage, the progress bar, warnings, errors and the exit status. */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "base/warnings.h"

/* From now on the first SIGINT or SIGTERM only sets the returned flag; a second one kills. */
const volatile sig_atomic_t *console_catch_interrupt(void);

/* Zero this before use. */
struct progress {
	int64_t next_draw_ns; /* negative if standard error is no terminal */
	bool drawn;
};

/* Draws a bar on a terminal, once the work has taken a second. It is cheap to call often. */
void progress_update(struct progress *progress, double share);
void progress_erase(struct progress *progress);

/*
 * Prints the warnings (may be NULL) and, if `result` is negative, the error. A closed pipe is
 * no failure and prints nothing. Returns the exit status.
 */
int console_finish(const struct warnings *warnings, bool strict, int result,
		   const struct error *error);
