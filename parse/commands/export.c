#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/views/export/export.h"
#include "parse/command.h"
#include "parse/commands.h"

enum {
	BLKTRACE,
	FIO,
	PERFETTO,
	PARQUET
};

static const char *const formats[] = {
	[BLKTRACE] = "blktrace", [FIO] = "fio", [PERFETTO] = "perfetto", [PARQUET] = "parquet", NULL
};

static const struct exporter *const exporters[] = {
	[BLKTRACE] = &blktrace_exporter,
	[FIO] = &fio_exporter,
	[PERFETTO] = &perfetto_exporter,
};

/* These are no warnings, because nothing is wrong with the trace, and --strict must pass. */
static const char *const replay_cautions[] = {
	[BLKTRACE] =
		"fio replays this file onto whichever local device has the trace's numbers, and "
		"overwrites it",
	[FIO] = "a replay overwrites its target: replay-MAJOR-MINOR.img here, but for a blktrace "
		"file the local device with the trace's numbers",
	[PERFETTO] = NULL,
	[PARQUET] = NULL,
};

static bool names_folder(const char *path)
{
	struct stat status;

	return path && *path &&
	       (path[strlen(path) - 1] == '/' || (!stat(path, &status) && S_ISDIR(status.st_mode)));
}

static int check(void *arg, struct command_options *options, struct error *error)
{
	const char **caution = arg;
	bool to_stdout = !options->output_path || !strcmp(options->output_path, "-");

	*caution = replay_cautions[options->format];
	if ((options->format == BLKTRACE || options->format == PARQUET) && to_stdout &&
	    isatty(STDOUT_FILENO))
		return error_set(error, EINVAL,
				 "a %s file is binary; name one with -o, or use a pipe",
				 formats[options->format]);
	if (options->format == PARQUET && options->analysis.name_count > 1 &&
	    options->analysis.context_name && names_folder(options->output_path))
		return error_set(error, EINVAL,
				 "--context describes one capture; export each by itself");
	return 0;
}

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct exporter *exporter;

	(void)settings;
	if (options->format == PARQUET)
		return export_parquet_file(analysis, output, error);
	exporter = exporters[options->format];
	return command_run_view(analysis, &exporter->type,
				exporter->create(analysis_info(analysis), output, error), error);
}

int export_main(int argc, char **argv)
{
	const char *caution = NULL;
	const struct command command = {
		.help = {
			.name = "ioparse export",
			.usage = "[OPTION]... TRACE... -o FILE",
			.summary = "Writes a trace, or the selected requests, for another tool:\n"
				   "  blktrace  one merged file, for btt, iowatcher, blkparse and ioparse\n"
				   "  fio       an iolog, to replay with fio --read_iolog\n"
				   "  perfetto  a timeline of every request, to open at ui.perfetto.dev\n"
				   "  parquet   the requests, for DuckDB or Spark; with -o FOLDER/, the tables of a fleet\n"
				   "Caution: fio replays a blktrace file onto whichever local device has the trace's\n"
				   "numbers, and overwrites it. Always give fio --replay_redirect=SCRATCH_FILE.",
			.examples = "  ioparse export trace --start 03:00:10 --end 03:00:20 -o stall.bin\n"
				    "  ioparse export trace --format fio --process postgres -o postgres.iolog\n"
				    "  ioparse export trace --format perfetto --start 2s --end 3s -o trace.json\n"
				    "  ioparse export captures/*/ --format parquet -o fleet/\n",
		},
		.formats = formats,
		.options.settings = &caution,
		.check = check,
		.run = run,
	};
	struct command_options options;
	int status;

	if (!command_parse(&command, argc, argv, &options, &status))
		return status;
	if (options.format == PARQUET && names_folder(options.output_path))
		return export_parquet_folder(&options);
	status = command_run(&command, &options);
	if (caution && (status == STATUS_DONE || status == STATUS_STRICT))
		fprintf(stderr, "ioparse: caution: %s. Give fio --replay_redirect=SCRATCH_FILE.\n",
			caution);
	return status;
}
