#include <stdlib.h>

#include "parse/commands.h"
#include "parse/commands/ranking_options.h"
#include "parse/live/capture.h"
#include "parse/live/screen.h"

enum {
	BY = RANKING_KEYS_END,
	WAITS,
	STACK,
	SPEED,
	PAUSED,
};

struct live_settings {
	struct child_capture capture;
	const char *pipe_name;
	struct ranking_options ranking;
	int grouping;
	struct playback playback;
	bool is_batch;
	uint64_t iterations;
};

static const struct option_spec specs[] = {
	{ 'd', "dev", "DEVICE", "start iocap on this device or mount point (repeatable)" },
	{ WAITS, "waits", NULL, "with -d, show waits, files and cgroups too" },
	{ STACK, "stack", NULL, "with -d, show every device beneath too" },
	{ RANKING_INTERVAL, "interval", "DURATION",
	  "the time that one screen covers (default: 1s)" },
	{ BY, "by", "GROUP", "name (default), process, thread, user or cgroup" },
	{ SPEED, "speed", "FACTOR", "play a stored trace this many times as fast: 4, 0.5" },
	{ PAUSED, "paused", NULL, "start paused" },
	{ 'b', "batch", NULL, "print a block for each interval, even on a terminal" },
	{ 'n', "iterations", "N", "print N blocks, and end" },
	{ RANKING_LIMIT, "limit", "N", "rows in each table of a block; 0 for all (default: 20)" },
	{ 0 },
};

static int set_speed(struct playback *playback, const char *argument, struct error *error)
{
	char *end;

	playback->speed = strtod(argument, &end);
	if (*end || !(playback->speed >= MIN_SPEED && playback->speed <= MAX_SPEED))
		return error_set(error, EINVAL, "'%s' is not a number from 0.02 to %.0f", argument,
				 MAX_SPEED);
	return 0;
}

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct live_settings *settings = arg;
	struct filter_list *devices = &settings->capture.devices;

	switch (key) {
	case 'd':
		if (devices->count == FILTER_MAX_VALUES)
			return error_set(error, E2BIG, "at most %d devices can be given",
					 FILTER_MAX_VALUES);
		devices->values[devices->count++] = argument;
		return 0;
	case WAITS:
		settings->capture.with_waits = true;
		return 0;
	case STACK:
		settings->capture.with_stack = true;
		return 0;
	case BY:
		return settings->grouping = option_choice(argument, grouping_names, error);
	case SPEED:
		return set_speed(&settings->playback, argument, error);
	case PAUSED:
		settings->playback.is_paused = true;
		return 0;
	case 'n':
		settings->is_batch = true;
		if (parse_count(argument, UINT64_MAX, &settings->iterations) ||
		    !settings->iterations)
			return error_set(error, EINVAL, "'%s' is not a number from 1 up", argument);
		return 0;
	case 'b':
		settings->is_batch = true;
		return 0;
	default:
		return ranking_options_apply(&settings->ranking, key, argument, error);
	}
}

/* The first operand is the one that live_main() added, and it stays only with -d. */
static int check(void *arg, struct command_options *options, struct error *error)
{
	struct live_settings *settings = arg;
	struct analysis_options *analysis = &options->analysis;
	struct child_capture *capture = &settings->capture;
	size_t trace_count = analysis->name_count;

	if (!capture->devices.count && !trace_count)
		return error_set(error, EINVAL,
				 "name what to watch: -d DEVICE, a trace, or - for a pipe");
	if (capture->devices.count && trace_count)
		return error_set(error, EINVAL,
				 "give -d or a trace, not both; each device needs its own -d");
	if (!capture->devices.count && (capture->with_waits || capture->with_stack))
		return error_set(error, EINVAL,
				 "--waits and --stack go with -d; otherwise give them to iocap");
	/* With -d the trace is iocap's pipe, whose name is filled in later. */
	if (!trace_count) {
		settings->pipe_name = capture->path;
		analysis->names = &settings->pipe_name;
		analysis->name_count = 1;
	}
	settings->is_batch |= options->output_path || !terminal_is_usable();
	return 0;
}

static int prepare_view(struct live_options *view, const struct live_settings *settings,
			struct analysis *analysis, struct error *error)
{
	*view = (struct live_options){ settings->ranking.interval_ns, settings->grouping,
				       analysis_is_live(analysis) };
	if ((view->grouping == GROUP_BY_USER || view->grouping == GROUP_BY_CGROUP) &&
	    !meta_has_samples(analysis_info(analysis)->meta))
		return error_set(error, ENODATA,
				 "--by %s needs a stored trace with iocap's NAME.samples.jsonl",
				 grouping_names[view->grouping]);
	return analysis_find_losses(analysis, error);
}

struct printer {
	struct output *output;
	size_t limit;
	uint64_t blocks_left; /* 0 for no end */
	bool is_pipe;
	struct lag lag;
};

static int print_block(void *arg, struct live_frame *frame)
{
	struct printer *printer = arg;
	int64_t behind_ns = printer->is_pipe ? lag_measure(&printer->lag, frame) : 0;
	int result = live_frame_print(frame, printer->output, printer->limit);

	live_frame_free(frame);
	if (behind_ns)
		output_printf(printer->output, "Cannot keep up: %s behind.\n\n",
			      format_duration(behind_ns).text);
	return result ?: printer->blocks_left && !--printer->blocks_left ? -ECANCELED : 0;
}

static int print_blocks(struct live_settings *settings, struct analysis *analysis,
			struct output *output, struct error *error)
{
	const volatile sig_atomic_t *interrupted = console_catch_interrupt();
	struct printer printer = { output,
				   ranking_options_usage(&settings->ranking, FORMAT_TEXT).limit,
				   settings->iterations, analysis_is_live(analysis) };
	struct live_options options;
	int result = prepare_view(&options, settings, analysis, error);
	void *view;

	options.deliver = print_block;
	options.arg = &printer;
	if (result || !(view = live_create(analysis_info(analysis), &options)))
		return result ?: -ENOMEM;
	result = analysis_add_view(analysis, &live_view.ops, view) ?: 1;
	while (result > 0) {
		if (*interrupted)
			capture_stop(&settings->capture);
		result = analysis_step(analysis, error);
	}
	result = result ?: live_view.finish(view);
	live_view.free(view);
	return result == -ECANCELED ? 0 : result;
}

static int run_batch(struct live_settings *settings, struct command_options *options,
		     struct analysis **analysis, struct error *error)
{
	struct output **output = &options->watch.output;
	int result = command_open_analysis(analysis, options, error);

	result = result ?: console_open_output(output, options->output_path, error);
	return result ?: print_blocks(settings, *analysis, *output, error);
}

/* The trace is opened before the screen, so that ssh or sudo can still ask for a password. */
static int run_screen(const struct live_settings *settings, const struct command_options *options,
		      struct analysis **analysis, struct error *error)
{
	const struct filter_list *devices = &settings->capture.devices;
	struct analysis_options quiet = options->analysis;
	struct screen screen = { devices->count ? devices->values[0] : quiet.names[0],
				 .playback = settings->playback,
				 .ends_with_trace = devices->count };
	int result;

	quiet.stop = &terminal_stop;
	quiet.after_batch = NULL;
	result = analysis_open(analysis, &quiet, error);
	result = result ?: prepare_view(&screen.view, settings, *analysis, error);
	return result ?: screen_run(&screen, *analysis, error);
}

static int run(struct live_settings *settings, struct command_options *options)
{
	struct analysis *analysis = NULL;
	struct error error = { 0 };
	int result =
		    settings->capture.devices.count ? capture_start(&settings->capture, &error) : 0,
	    status;

	if (!result && settings->is_batch)
		result = run_batch(settings, options, &analysis, &error);
	else if (!result)
		result = run_screen(settings, options, &analysis, &error);
	result = capture_end(&settings->capture, &error) ?: result;
	status =
		command_finish(options, options->watch.output,
			       analysis ? analysis_info(analysis)->warnings : NULL, result, &error);
	analysis_free(analysis);
	return status;
}

int live_main(int argc, char **argv)
{
	struct live_settings settings = { .ranking.interval_ns = NS_PER_S,
					  .grouping = GROUP_BY_NAME,
					  .playback.speed = 1 };
	const struct command command = {
		.help = {
			.name = "ioparse live",
			.usage = "[OPTIONS] -d DEVICE | TRACE... | -",
			.summary = "Shows devices, parties, files, waits and findings on a full screen, as they happen or\n"
				   "as a stored trace plays. Press h for the keys. Where the output is no terminal, it\n"
				   "prints a block for each interval.",
			.examples = "  sudo ioparse live -d /dev/sda --waits\n"
				    "  ssh root@db1 iocap -d /dev/sda -o - | ioparse live -\n"
				    "  ioparse live trace --interval 100ms --speed 0.5\n",
		},
		.formats = (const char *const[]){ "text", NULL },
		.options = { specs, apply, &settings },
		.check = check,
		.needs_no_operand = true,
		.is_streaming = true,
	};
	struct command_options options;
	int status;

	return command_parse(&command, argc, argv, &options, &status) ? run(&settings, &options)
								      : status;
}
