#include "analyze/views/iostat/rows.h"
#include "base/units.h"
#include "parse/command.h"
#include "parse/commands.h"

struct iostat_settings {
	int64_t interval_ns;
	struct iostat_print_options print;
};

enum {
	OPTION_INTERVAL = OPTION_LONG_ONLY,
	OPTION_STYLE,
	OPTION_PARTITIONS,
};

static const struct option_spec specs[] = {
	{ OPTION_INTERVAL, "interval", "DURATION", "the length of a row, from 1ms (default 1s)" },
	{ OPTION_STYLE, "style", "STYLE", "extended (default), short, classic, sar or vmstat" },
	{ OPTION_PARTITIONS, "partitions", NULL, "add a row for each partition" },
	{ 't', "time-of-day", NULL, "show the time of day, not seconds into the trace" },
	{ 0 },
};

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct iostat_settings *settings = arg;
	int style;

	switch (key) {
	case OPTION_INTERVAL:
		if (parse_duration(argument, &settings->interval_ns) ||
		    settings->interval_ns < NS_PER_MS)
			return error_set(error, EINVAL, "a duration of 1ms or more, such as 100ms");
		return 0;
	case OPTION_STYLE:
		style = option_choice(argument, iostat_style_names, error);
		if (style < 0)
			return style;
		settings->print.style = &iostat_styles[style];
		return 0;
	case OPTION_PARTITIONS:
		settings->print.partitions = true;
		return 0;
	default:
		settings->print.time_of_day = true;
		return 0;
	}
}

static int run(void *arg, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	struct iostat_settings *settings = arg;
	struct interval_options counting = { settings->interval_ns, settings->print.partitions,
					     iostat_print_interval };
	struct intervals *intervals;
	int result;

	settings->print.format = options->format;
	counting.arg = iostat_printer_create(analysis, output, &settings->print);
	intervals = counting.arg ? intervals_create(analysis, &counting) : NULL;
	result = intervals ? analysis_run(analysis, error) : -ENOMEM;
	if (!result)
		result = intervals_finish(intervals);
	if (!result)
		result = iostat_printer_finish(counting.arg);
	iostat_printer_free(counting.arg);
	intervals_free(intervals);
	return result;
}

int iostat_main(int argc, char **argv)
{
	struct iostat_settings settings = { NS_PER_S, { iostat_styles } };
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
	};

	return command_main(&command, argc, argv);
}
