/* What a user must know before trusting a result. A zeroed list is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

#define MAX_WARNINGS 64
#define MAX_WARNINGS_OF_A_KIND 5

struct warning {
	const char *kind; /* a string constant, promised in JSON: "truncated", "event-loss", ... */
	char message[640];
	uint64_t repeats; /* later warnings of this kind that were counted, not kept */
};

struct warnings {
	struct warning list[MAX_WARNINGS];
	size_t count;
	void (*edit)(struct warning *warning); /* If set, this may change each new warning. */
};

/* The message may quote untrusted bytes. Past the limit for its kind it is only counted. */
void warnings_add(struct warnings *warnings, const char *kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Appends as many warnings as fit, and empties `from`. */
void warnings_move(struct warnings *warnings, struct warnings *from);
bool warnings_have(const struct warnings *warnings, const char *kind);
