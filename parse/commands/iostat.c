#include "analyze/views/iostat/iostat.h"
#include "base/units.h"
#include "parse/command.h"
#include "parse/commands.h"

enum {
	OPTION_INTERVAL = OPTION_LONG_ONLY,
	OPTION_STYLE,
	OPTION_PARTITIONS,
};

static const struct option_spec specs[] = {
	{ OPTION_INTERVAL, "interval", "DURATION", "the length of a row, from 1ms (default 1s)" },
	{ OPTION_STYLE, "style", "STYLE", "extended (default), short, classic, sar or vmstat" },
	{ OPTION_PARTITIONS, "partitions", NULL, "add a row for each partition" },
	{ 0 },
};

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct iostat_options *settings = arg;

	switch (key) {
	case OPTION_INTERVAL:
		if (parse_duration(argument, &settings->interval_ns) ||
		    settings->interval_ns < NS_PER_MS)
			return error_set(error, EINVAL, "a duration of 1ms or more, such as 100ms");
		return 0;
	case OPTION_STYLE:
		return settings->style = option_choice(argument, iostat_style_names, error);
	default:
		settings->partitions = true;
		return 0;
	}
}

static int run(void *arg, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	struct iostat_options *settings = arg;

	settings->format = options->format;
	return analysis_find_losses(analysis, error)
		       ?: command_run_view(analysis, &iostat_view,
					   iostat_create(analysis_info(analysis), output, settings),
					   error);
}

int iostat_main(int argc, char **argv)
{
	struct iostat_options settings = { .interval_ns = NS_PER_S };
	const struct command command = {
		.help = {
			.name = "ioparse iostat",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Rates by interval, as iostat, sar or vmstat would have shown them.",
			.examples = "  ioparse iostat trace\n"
				    "  ioparse iostat --interval 10ms --start 03:00:15 --end 03:00:17 trace\n"
				    "  iocap -d /dev/sda -o - | ioparse iostat --style sar -\n",
		},
		.formats = table_formats,
		.options = { specs, apply, &settings },
		.run = run,
		.is_streaming = true,
	};

	return command_main(&command, argc, argv);
}
