#include "analyze/views/waits/waits.h"

#include "parse/commands.h"

#define DEFAULT_SLOWEST 10
#define MAX_SLOWEST 1000000

enum {
	SLOWEST = OPTION_LONG_ONLY,
	MIN_LATENCY,
	REASON,
	TOTALS
};

struct waits_settings {
	struct wait_list_options view;
	bool has_min_latency;
};

static const struct option_spec specs[] = {
	{ SLOWEST, "slowest", "N", "list the N longest waits, longest first" },
	{ MIN_LATENCY, "min-latency", "DURATION", "list every wait that lasted this long: 10ms" },
	{ REASON, "reason", "REASON", "only waits for this, such as journal (repeatable)" },
	{ TOTALS, "totals", NULL, "give only the totals by party and reason" },
	{ 0 },
};

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct waits_settings *settings = arg;
	uint64_t count;
	int reason;

	switch (key) {
	case SLOWEST:
		if (parse_count(argument, MAX_SLOWEST, &count) || !count)
			return error_set(error, EINVAL, "'%s' is not a number from 1 to %d",
					 argument, MAX_SLOWEST);
		settings->view.slowest = count;
		return 0;
	case MIN_LATENCY:
		settings->has_min_latency = true;
		if (parse_duration(argument, &settings->view.min_duration_ns))
			return error_set(error, EINVAL,
					 "'%s' is not a duration such as 250us, 10ms or 2s",
					 argument);
		return 0;
	case REASON:
		reason = option_choice(argument, reason_names, error);
		settings->view.reasons |= reason < 0 ? 0 : 1u << reason;
		return reason;
	default:
		settings->view.with_totals = true;
		return 0;
	}
}

/* With no flag, text gives an overview, and the formats for programs give every wait. */
static int check(void *arg, struct command_options *options, struct error *error)
{
	struct waits_settings *settings = arg;
	struct wait_list_options *view = &settings->view;

	if (view->with_totals && view->slowest)
		return error_set(error, EINVAL, "give --totals or --slowest, not both");
	view->format = options->format;
	view->with_list = !view->with_totals;
	if (view->format == FORMAT_TEXT && view->with_list && !view->slowest &&
	    !settings->has_min_latency) {
		view->with_totals = true;
		view->slowest = DEFAULT_SLOWEST;
	}
	return 0;
}

int command_lacks(const struct trace_info *info, const char *what, const char *flag,
		  struct error *error)
{
	return error_set(error, ENODATA,
			 "%s has no %s: capture with iocap %s, and keep its .events files",
			 info->names[0], what, flag);
}

static int run(void *arg, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct waits_settings *settings = arg;
	const struct trace_info *info = analysis_info(analysis);
	int result = command_run_view(analysis, &wait_list_view,
				      wait_list_create(info, output, &settings->view), error);

	(void)options;
	return result == -ENODATA ? command_lacks(info, "waits", "--waits", error) : result;
}

int waits_main(int argc, char **argv)
{
	struct waits_settings settings = { 0 };
	const struct command command = {
		.help = {
			.name = "ioparse waits",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Says what threads waited for, in a capture by iocap --waits. Text shows where each\n"
				   "party's blocked time went, and the slowest waits. JSON and CSV list every wait.",
			.examples = "  ioparse waits trace\n"
				    "  ioparse waits trace --process postgres --min-latency 100ms\n"
				    "  ioparse waits trace --totals --format csv\n",
		},
		.formats = table_formats,
		.options = { specs, apply, &settings },
		.check = check,
		.run = run,
	};

	return command_main(&command, argc, argv);
}
