/*
 * Buffered output to standard output or to a file that appears only once it is whole.
 * The first failed write is remembered and later ones do nothing, so callers check once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define OUTPUT_BUFFER_BYTES (256 * 1024)

struct output {
	char *cursor; /* the next free byte */
	char *end;
	char *buffer;
	int fd;
	int failure; /* 0, or the negative errno of the first failed write */
	bool is_terminal;
	bool is_piped; /* standard output, to another program */
	bool has_flushed;
	char *path;      /* NULL for standard output */
	char *temporary; /* renamed to `path` on commit; NULL when writing in place */
};

/* A `path` of NULL or "-" is standard output. Devices and FIFOs are written in place. */
int output_open(struct output **opened, const char *path, struct error *error);
/* Flushes, puts the file in its place and frees the output. A closed pipe gives -EPIPE. */
int output_commit(struct output *output, struct error *error);
/* Frees the output (NULL is fine) and leaves any earlier file of that name as it was. */
void output_discard(struct output *output);

/* Returns `failure`. */
int output_flush(struct output *output);
void output_write(struct output *output, const void *bytes, size_t length);
void output_string(struct output *output, const char *text);
void output_printf(struct output *output, const char *format, ...) PRINTF_LIKE(2, 3);
/* Tells whether something written may now be on the terminal, directly or through a pager. */
bool output_may_be_showing(const struct output *output);
/* Tells whether this is a terminal whose user has not turned colour off. */
bool output_wants_colour(const struct output *output);

/* Returns room for `length` bytes, up to OUTPUT_BUFFER_BYTES. The caller advances `cursor`. */
static inline char *output_reserve(struct output *output, size_t length)
{
	if (unlikely((size_t)(output->end - output->cursor) < length))
		output_flush(output);
	return output->cursor;
}
