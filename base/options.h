/* Command lines. One table gives a command's flags to the parser and to --help. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* Keys from here up belong to flags with no short form; a smaller key is the short form. */
#define OPTION_LONG_ONLY 256

struct option_spec {
	int key;
	const char *name;     /* the long form, without dashes; NULL for a short form alone */
	const char *argument; /* its name in --help; NULL for none, and "[=N]" if it is optional */
	const char *help;     /* one short line */
};

struct option_group {
	const struct option_spec *specs; /* ends with a zeroed row */
	/* Returns 0, or a negative errno with `error` saying what the flag takes instead. */
	int (*apply)(void *settings, int key, const char *argument, struct error *error);
	void *settings;
};

struct command_help {
	const char *name;     /* "ioparse report" */
	const char *usage;    /* what follows the name */
	const char *summary;  /* may hold several lines */
	const char *examples; /* whole lines, each indented by two spaces */
};

/*
 * Applies each flag and moves the operands to the end of argv. Adds --help, which is -h too unless
 * the command has its own. Returns the index of the first operand, OPTIONS_WANT_HELP, or -EINVAL
 * with the user's mistake in `error`.
 */
#define OPTIONS_WANT_HELP 0
int options_parse(int argc, char **argv, const struct option_group *groups, size_t group_count,
		  struct error *error);
int options_write_help(FILE *stream, const struct command_help *help,
		       const struct option_group *groups, size_t group_count);

/* Returns the index of `word` in the NULL-terminated `choices`, or fails and lists them. */
int option_choice(const char *word, const char *const *choices, struct error *error);
