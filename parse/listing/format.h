/* The layouts that -f and -F give, compiled once into a list of steps. */
#pragma once

#include <time.h>

#include "base/output.h"
#include "parse/listing/fields.h"

#define FORMAT_LETTERS 26

struct format;

/* Zeroed is blkparse's default for every action. */
struct formats {
	struct format *general;
	struct format *by_letter[FORMAT_LETTERS];
	bool need_tracking; /* one of them has %u */
};

/* What %z needs. Zeroed, it takes time zero for the start of 1970. */
struct wall_clock {
	uint64_t offset_ns; /* from the trace's own clock to ns since 1970; 0 if unknown */
	time_t second;      /* the one that `text` shows */
	char text[sizeof("03:00:15.")];
};

int formats_set_general(struct formats *formats, const char *text, struct error *error);
/* Takes "LETTER,FORMAT". */
int formats_set_for_action(struct formats *formats, const char *text, struct error *error);
void formats_free(struct formats *formats);

/* The format for an action with these letters, or NULL for the default line. */
const struct format *formats_find(const struct formats *formats, const char *letters);

void format_print(const struct format *format, struct output *output, struct wall_clock *clock,
		  const struct line *line);
