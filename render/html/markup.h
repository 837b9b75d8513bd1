/* Writing HTML so that no text from a trace can become markup. */
#pragma once

#include "analyze/stats/figures.h"
#include "base/output.h"

/*
 * Like printf, but every %s is escaped, for element content and quoted attributes alike; NULL is
 * empty. The only other conversions are %d, %zu, %%, and %f and %g with a precision.
 */
void markup(struct output *output, const char *format, ...) PRINTF_LIKE(2, 3);

/* "sda (8,0)" or "8,0", from an object with "device" and perhaps a name. Escaped. */
void markup_device(struct output *output, const json_t *object);
/* Escaped, with what stands between backquotes set as code. NULL is empty. */
void markup_sentence(struct output *output, const char *text);
