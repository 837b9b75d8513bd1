#include "analyze/views/workload/workload.h"
#include "parse/commands.h"

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	(void)settings;
	return command_run_view(
		analysis, &workload_view,
		workload_view_create(analysis_info(analysis), output, options->format), error);
}

int workload_main(int argc, char **argv)
{
	const struct command command = {
		.help = {
			.name = "ioparse workload",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Says how large a cache each device needs: its working set, the misses of an LRU\n"
				   "cache of each size, skew, overwrites, sizes and bursts.",
			.examples = "  ioparse workload trace\n"
				    "  ioparse workload trace --process postgres --format html -o cache.html\n"
				    "  ioparse workload trace --device sda --format csv\n",
		},
		.formats = page_formats,
		.run = run,
	};

	return command_main(&command, argc, argv);
}
