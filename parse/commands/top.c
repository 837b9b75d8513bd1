#include "analyze/views/top/top.h"
#include "parse/commands.h"
#include "parse/commands/ranking_options.h"

enum {
	BY = RANKING_KEYS_END
};

struct top_settings {
	struct ranking_options ranking;
	int grouping;
};

static const char *const orders[] = { PROCESS_ORDER_NAMES, NULL };

static const struct option_spec specs[] = {
	{ BY, "by", "GROUP", "process (default), thread, name, user or cgroup" },
	{ RANKING_SORT, "sort", "KEY", "one of the keys above" },
	RANKING_INTERVAL_SPEC,
	RANKING_LIMIT_SPEC,
	{ 0 },
};

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct top_settings *settings = arg;

	if (key == BY)
		return settings->grouping = option_choice(argument, grouping_names, error);
	return ranking_options_apply(&settings->ranking, key, argument, error);
}

static int check(void *arg, struct command_options *options, struct error *error)
{
	const struct top_settings *settings = arg;

	(void)error;
	options->analysis.is_streaming = settings->ranking.interval_ns;
	return 0;
}

static int run(void *arg, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct top_settings *settings = arg;
	const struct trace_info *info = analysis_info(analysis);
	struct usage_options usage = ranking_options_usage(&settings->ranking, options->format);
	bool by_owner =
		settings->grouping == GROUP_BY_USER || settings->grouping == GROUP_BY_CGROUP;
	int result;

	if ((by_owner || usage.order >= ORDER_RCHAR) && !meta_has_samples(info->meta))
		return error_set(
			error, ENODATA,
			"--%s %s needs the NAME.samples.jsonl that iocap stores beside a trace, "
			"and %s has none",
			by_owner ? "by" : "sort",
			by_owner ? grouping_names[settings->grouping] : orders[usage.order],
			info->names[0]);
	result = usage.interval_ns ? analysis_find_losses(analysis, error) : 0;
	return result
		       ?: command_run_view(analysis, &top_view,
					   top_create(info, output, &usage, settings->grouping),
					   error);
}

int top_main(int argc, char **argv)
{
	struct top_settings settings = { .ranking.orders = orders };
	const struct command command = {
		.help = {
			.name = "ioparse top",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Ranks processes by their I/O. With iocap's samples it also shows who dirtied the page\n"
				   "cache. Sort by bytes (default), iops, read, write, latency, max, device or wait; with\n"
				   "samples also by rchar, wchar, dirtied or cancelled.",
			.examples = "  ioparse top trace\n"
				    "  ioparse top trace --by cgroup --sort dirtied --start 03:00:10 --end 03:00:20\n"
				    "  iocap -d /dev/sda -o - | ioparse top - --interval 1s\n",
		},
		.formats = table_formats,
		.options = { specs, apply, &settings },
		.check = check,
		.run = run,
	};

	return command_main(&command, argc, argv);
}
