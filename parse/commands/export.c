#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyze/views/export/export.h"
#include "parse/command.h"
#include "parse/commands.h"

enum {
	BLKTRACE,
	FIO,
	PERFETTO
};

static const char *const formats[] = {
	[BLKTRACE] = "blktrace", [FIO] = "fio", [PERFETTO] = "perfetto", NULL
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
};

static int check(void *arg, struct command_options *options, struct error *error)
{
	const char **caution = arg;
	bool to_stdout = !options->output_path || !strcmp(options->output_path, "-");

	*caution = replay_cautions[options->format];
	if (options->format == BLKTRACE && to_stdout && isatty(STDOUT_FILENO))
		return error_set(error, EINVAL,
				 "a blktrace file is binary; name one with -o, or use a pipe");
	return 0;
}

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct exporter *exporter = exporters[options->format];

	(void)settings;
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
				   "Caution: fio replays a blktrace file onto whichever local device has the trace's\n"
				   "numbers, and overwrites it. Always give fio --replay_redirect=SCRATCH_FILE.",
			.examples = "  ioparse export trace --start 03:00:10 --end 03:00:20 -o stall.bin\n"
				    "  ioparse export trace --format fio --process postgres -o postgres.iolog\n"
				    "  ioparse export trace --format perfetto --start 2s --end 3s -o trace.json\n",
		},
		.formats = formats,
		.options.settings = &caution,
		.check = check,
		.run = run,
	};
	int status = command_main(&command, argc, argv);

	if (caution && (status == STATUS_DONE || status == STATUS_STRICT))
		fprintf(stderr, "ioparse: caution: %s. Give fio --replay_redirect=SCRATCH_FILE.\n",
			caution);
	return status;
}
