/* What iocap tells its user. All of it goes to standard error, and any thread may speak. */
#pragma once

#include "base/error.h"

/* A line, which replaces the status line if there is one. It may quote untrusted bytes. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);
#define console_warn(...) console_say("iocap: warning: " __VA_ARGS__)
/* Prints the error, and returns STATUS_FAILED. */
int console_fail(const struct error *error, int result);
/* A line that the next one overwrites. Shown only in the foreground of a terminal. */
void console_status(const char *format, ...) PRINTF_LIKE(1, 2);
