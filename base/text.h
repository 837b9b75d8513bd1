/* Text that came from outside: process names, messages, paths and what the user typed. */
#pragma once

#include <stddef.h>

/*
 * Copies `length` bytes as valid UTF-8 that cannot steer a terminal: each control code, direction
 * override and invalid byte becomes '?'. The copy is never longer than the source, and is cut at
 * a whole character to fit `size` (at least 1) with its terminator. Returns its length.
 */
size_t text_sanitize(char *target, size_t size, const char *source, size_t length);

/* Returns the columns that UTF-8 text takes: two for a Chinese character, none for an accent. */
size_t text_width(const char *text, size_t length);

/* Finds the known word nearest to a mistyped one. Set `typed`, offer each word, read `best`. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *word);
