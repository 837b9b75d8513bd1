/* What the subcommands share: their common flags, opening the trace and the output, exiting. */
#pragma once

#include "analyze/analysis.h"
#include "analyze/views/view.h"
#include "base/options.h"
#include "parse/console.h"
#include "render/table.h"

/* These are kept up to date while a trace is read. */
struct command_watch {
	struct output *output; /* may be NULL */
	struct progress progress;
};

struct command_options {
	struct analysis_options analysis;
	int format; /* an index into the command's `formats` */
	const char *output_path;
	bool strict;
	const char *const *formats;
	struct command_watch watch; /* analysis.arg points here, in copies too */
};

struct command {
	struct command_help help;
	const char *const *formats;  /* NULL-terminated; the first is the default */
	struct option_group options; /* its own flags, if any; the calls below get its `settings` */
	/*
	 * May be NULL. Checks the flags together, and may take operands that are no traces out of
	 * options->analysis.names. A failure is a usage error.
	 */
	int (*check)(void *settings, struct command_options *options, struct error *error);
	/* Adds its views, runs the analysis and renders the result. */
	int (*run)(void *settings, const struct command_options *options, struct analysis *analysis,
		   struct output *output, struct error *error);
	bool needs_no_operand; /* Its `check` may name the trace. */
	bool is_streaming;     /* see struct analysis_options */
};

/* These are in the order of enum format. */
extern const char *const table_formats[]; /* text, json, csv */
extern const char *const page_formats[];  /* text, json, csv, html */

/* The strings that these flags store in `options` are argv's. */
struct option_group filter_options(struct analysis_options *options);

/* Does all of a subcommand that reads one capture. Returns its exit status. */
int command_main(const struct command *command, int argc, char **argv);

/* Does the part of that which follows command_parse(). */
int command_run(const struct command *command, struct command_options *options);

/* Passes the whole trace through a view, and frees it. A NULL view means a lack of memory. */
int command_run_view(struct analysis *analysis, const struct view_type *type, void *view,
		     struct error *error);

/* A subcommand that reads several captures calls these parts of command_main() itself. */

/* Returns true to go on; otherwise help or a mistake was printed, and `status` is set. */
bool command_parse(const struct command *command, int argc, char **argv,
		   struct command_options *options, int *status);
/* Opens `options->analysis`, with progress and Ctrl-C handled. Refuses an input that -o names. */
int command_open_analysis(struct analysis **analysis, const struct command_options *options,
			  struct error *error);
/*
 * Commits the output or, if `result` is a failure, discards it; prints the warnings and the error.
 * `output` and `warnings` may be NULL. Returns the exit status.
 */
int command_finish(const struct command_options *options, struct output *output,
		   const struct warnings *warnings, int result, struct error *error);
