#include "analyze/views/requests/requests.h"
#include "parse/command.h"
#include "parse/commands.h"

#define MAX_SLOWEST 1000000

enum {
	SLOWEST = OPTION_LONG_ONLY,
	MIN_LATENCY,
	UNFINISHED
};

static const struct option_spec specs[] = {
	{ SLOWEST, "slowest", "N", "only the N slowest, slowest first" },
	{ MIN_LATENCY, "min-latency", "DURATION", "only those that took at least this long" },
	{ UNFINISHED, "unfinished", NULL, "only those still in flight when the trace ended" },
	{ 0 },
};

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct requests_options *settings = arg;
	uint64_t count;

	if (key == UNFINISHED) {
		settings->unfinished_only = true;
	} else if (key == MIN_LATENCY) {
		if (parse_duration(argument, &settings->min_latency_ns))
			return error_set(error, EINVAL,
					 "'%s' is not a duration such as 250us, 10ms or 2s",
					 argument);
	} else if (parse_count(argument, MAX_SLOWEST, &count) || !count) {
		return error_set(error, EINVAL, "'%s' is not a number from 1 to %d", argument,
				 MAX_SLOWEST);
	} else {
		settings->slowest = count;
	}
	return 0;
}

static int run(void *arg, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	struct requests_options *settings = arg;

	settings->format = options->format;
	return command_run_view(analysis, &requests_view,
				requests_create(analysis_info(analysis), output, settings), error);
}

int requests_main(int argc, char **argv)
{
	struct requests_options settings = { .min_latency_ns = TIME_ABSENT };
	const struct command command = {
		.help = {
			.name = "ioparse requests",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Prints a row for each request as it ends. Give its ID to `ioparse explain`.",
			.examples = "  ioparse requests trace --slowest 10\n"
				    "  ioparse requests trace --process postgres --min-latency 50ms --format csv\n"
				    "  iocap -d /dev/sda -o - | ioparse requests -\n",
		},
		.formats = table_formats,
		.options = { specs, apply, &settings },
		.run = run,
		.is_streaming = true,
	};

	return command_main(&command, argc, argv);
}
