/* iocap prints its messages on standard error. Any thread may call these. */
#pragma once

#include "base/error.h"

/* Prints a line in place of the status line, if any. The text may quote untrusted bytes. */
void console_print(const char *format, ...) PRINTF_LIKE(1, 2);
#define console_warn(...) console_print("iocap: warning: " __VA_ARGS__)
/* Prints the error, and returns STATUS_FAILED. */
int console_fail(const struct error *error, int result);
/* Prints a line that the next one overwrites, but only in the foreground of a terminal. */
void console_status(const char *format, ...) PRINTF_LIKE(1, 2);
