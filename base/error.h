/*
 * Functions return 0 or a negative errno. Those that know more than an errno can say also fill a
 * struct error with one line for the user: the file, the place, the cause and the cure.
 */
#pragma once

#include <errno.h>

#include "base/util.h"

struct error {
	char message[1024];
};

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_STRICT = 3,
	STATUS_REGRESSION = 4,
	STATUS_FINDING = 5,
};

void error_describe(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Describes the failure and yields -code. The code is read first, so it may be errno. */
#define error_set(error, code, ...)                                                                \
	({                                                                                         \
		int error_code = (code);                                                           \
		error_describe(error, __VA_ARGS__);                                                \
		error_code > 0 ? -error_code : -EIO;                                               \
	})

/* Returns the message, or the meaning of the negative errno `result` if no message was set. */
const char *error_message(const struct error *error, int result);
