/* Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

#include "parse/command.h"

int listing_main(int argc, char **argv);
int report_main(int argc, char **argv);
int requests_main(int argc, char **argv);
int iostat_main(int argc, char **argv);
int top_main(int argc, char **argv);
int files_main(int argc, char **argv);
int waits_main(int argc, char **argv);
int stacks_main(int argc, char **argv);
int live_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int export_main(int argc, char **argv);
int workload_main(int argc, char **argv);

/* These are the two forms of `export --format parquet`. The second returns the exit status. */
int export_parquet_file(struct analysis *analysis, struct output *output, struct error *error);
int export_parquet_folder(const struct command_options *options);

/* Fails with the message for a capture that lacks `what`, which iocap's `flag` records. */
int command_lacks(const struct trace_info *info, const char *what, const char *flag,
		  struct error *error);

/* Reads the whole trace into a report, for `report` and `diff`. The caller owns `root`. */
int command_build_report(json_t **root, struct analysis *analysis, bool with_charts,
			 struct error *error);
/* Does the same for the HTML report, and adds the explanations that its page holds. */
int command_build_page(json_t **root, const struct command_options *options,
		       struct analysis *analysis, struct error *error);

/* For `ioparse --help`. */
#define SUBCOMMANDS_HELP                                                                           \
	"Commands (each has its own --help):\n"                                                    \
	"  report TRACE...      where the time went, merges, seeks and what went wrong\n"          \
	"  requests TRACE...    a row for each request, as biosnoop gives\n"                       \
	"  iostat TRACE...      rates by interval, as iostat, sar and vmstat give\n"               \
	"  top TRACE...         I/O by process, as iotop gives\n"                                  \
	"  files TRACE...       I/O by file, with who held it open\n"                              \
	"  waits TRACE...       what threads waited for, and for how long\n"                       \
	"  stacks TRACE...      the kernel stacks of requests or waits, as a flame graph too\n"    \
	"  live TRACE...        a full screen, as iotop gives; with -d, of a device now\n"         \
	"  explain TRACE ID     why that request, or with --wait that wait, was slow\n"            \
	"  workload TRACE...    the working set, and how large a cache it needs\n"                 \
	"  diff BEFORE AFTER    what changed between two traces or saved reports\n"                \
	"  export TRACE...      the trace for blktrace's tools, fio, Perfetto, DuckDB or Spark"
