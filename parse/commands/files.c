#include "analyze/views/files/files.h"
#include "parse/commands.h"
#include "parse/commands/ranking_options.h"

enum {
	UNDER = RANKING_KEYS_END,
	HOLDERS,
	ALL
};

struct files_settings {
	struct ranking_options ranking;
	struct files_options files;
};

static const char *const orders[] = { IO_ORDER_NAMES, NULL };

static const struct option_spec specs[] = {
	{ UNDER, "under", "DIR", "only files beneath this folder of the traced machine" },
	{ HOLDERS, "holders", NULL, "a row for each process and descriptor, as lsof gives" },
	{ ALL, "all", NULL, "also the files that were open and had no I/O" },
	{ RANKING_SORT, "sort", "KEY", "bytes (default), iops, read, write, latency or max" },
	RANKING_INTERVAL_SPEC,
	RANKING_LIMIT_SPEC,
	{ 0 },
};

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct files_settings *settings = arg;

	if (key < RANKING_KEYS_END)
		return ranking_options_apply(&settings->ranking, key, argument, error);
	if (key == UNDER && argument[0] != '/')
		return error_set(error, EINVAL,
				 "'%s' is not an absolute path, such as /var/lib/postgresql",
				 argument);
	if (key == UNDER)
		settings->files.under = argument;
	settings->files.by_holder |= key == HOLDERS;
	settings->files.with_idle |= key == ALL;
	return 0;
}

static int run(void *arg, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	struct files_settings *settings = arg;
	const struct trace_info *info = analysis_info(analysis);

	if (!meta_has_files(info->meta))
		return error_set(
			error, ENODATA,
			"%s has no record of open files: capture with `iocap --files`, and keep "
			"NAME.files.jsonl beside the trace or name it with --context NAME",
			info->names[0]);
	settings->files.usage = ranking_options_usage(&settings->ranking, options->format);
	return command_run_view(analysis, &files_view, files_create(info, output, &settings->files),
				error);
}

int files_main(int argc, char **argv)
{
	struct files_settings settings = { .ranking.orders = orders };
	const struct command command = {
		.help = {
			.name = "ioparse files",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Ranks files by their I/O, with who held them open. Capture with `iocap --files`.",
			.examples = "  ioparse files trace\n"
				    "  ioparse files trace --under /var/lib/postgresql --sort latency\n"
				    "  ioparse files trace --holders --process backup --format csv\n",
		},
		.formats = table_formats,
		.options = { specs, apply, &settings },
		.run = run,
	};

	return command_main(&command, argc, argv);
}
