#include "analyze/views/files/rows.h"
#include "parse/commands.h"
#include "parse/commands/ranking_options.h"

enum {
	UNDER = RANKING_KEYS_END,
	HOLDERS,
	ALL
};

struct files_view {
	struct ranking_options ranking;
	const char *under;
	bool by_holder, with_idle;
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

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	struct files_view *view = settings;

	if (key < RANKING_KEYS_END)
		return ranking_options_apply(&view->ranking, key, argument, error);
	if (key == UNDER && argument[0] != '/')
		return error_set(error, EINVAL,
				 "'%s' is not an absolute path, such as /var/lib/postgresql",
				 argument);
	if (key == UNDER)
		view->under = argument;
	view->by_holder |= key == HOLDERS;
	view->with_idle |= key == ALL;
	return 0;
}

static void warn_if_nothing_is_under(const char *under, const struct file_index *index,
				     struct warnings *warnings)
{
	for (size_t i = 0; i < index->file_count; i++)
		if (path_is_under(index->files[i].path, under))
			return;
	warnings_add(
		warnings, "no-match",
		"no recorded file is under %s; paths are stored with their symbolic links resolved",
		under);
}

static int show_files(const struct files_view *view, struct file_rows *files,
		      struct analysis *analysis, struct error *error)
{
	struct file_ledger *ledger = file_ledger_create(
		analysis, &(struct file_ledger_options){ view->ranking.order,
							 view->ranking.interval_ns, view->under,
							 view->with_idle, file_rows_show, files });
	int result = ledger ? analysis_run(analysis, error) : -ENOMEM;

	result = result ?: file_ledger_finish(ledger);
	file_ledger_free(ledger);
	if (!result && view->under)
		warn_if_nothing_is_under(view->under, files->index, &analysis->warnings);
	for (size_t i = 0; !result && i < files->index->note_count; i++)
		result = table_note(files->rows.table, "%s", files->index->notes[i]);
	return result ?: usage_rows_finish(&files->rows, analysis);
}

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct files_view *view = settings;
	struct file_rows files = { ranking_options_rows(&view->ranking, options->format),
				   meta_file_index(analysis->meta), view->by_holder };
	int result;

	if (!meta_has_files(analysis->meta))
		return error_set(
			error, ENODATA,
			"%s has no record of open files: capture with `iocap --files`, and keep "
			"NAME.files.jsonl beside the trace or name it with --context NAME",
			analysis->options.names[0]);
	result = file_rows_open(&files, output) ?: show_files(view, &files, analysis, error);
	table_free(files.rows.table);
	return result;
}

int files_main(int argc, char **argv)
{
	struct files_view settings = { .ranking.orders = orders };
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
