#include "analyze/views/files/request_file.h"
#include "analyze/views/requests/rows.h"
#include "base/ranking.h"
#include "base/units.h"
#include "formats/context/meta.h"
#include "parse/command.h"
#include "parse/commands.h"

#define MAX_SLOWEST 1000000

enum {
	SLOWEST = OPTION_LONG_ONLY,
	MIN_LATENCY,
	UNFINISHED
};

struct requests_view {
	struct ranking slowest; /* of struct slow_request; its limit is 0 without --slowest */
	int64_t least_latency_ns;
	bool unfinished_only;
	bool with_file;
	struct analysis *analysis;
	struct request_rows *rows;
};

struct slow_request {
	struct request request;
	const char *file;
};

static const struct option_spec specs[] = {
	{ SLOWEST, "slowest", "N", "only the N slowest, slowest first" },
	{ MIN_LATENCY, "min-latency", "DURATION", "only those that took at least this long" },
	{ UNFINISHED, "unfinished", NULL, "only those still in flight when the trace ended" },
	{ 0 },
};

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	struct requests_view *view = settings;
	uint64_t count;

	if (key == UNFINISHED) {
		view->unfinished_only = true;
	} else if (key == MIN_LATENCY) {
		if (parse_duration(argument, &view->least_latency_ns))
			return error_set(error, EINVAL,
					 "'%s' is not a duration such as 250us, 10ms or 2s",
					 argument);
	} else if (parse_count(argument, MAX_SLOWEST, &count) || !count) {
		return error_set(error, EINVAL, "'%s' is not a number from 1 to %d", argument,
				 MAX_SLOWEST);
	} else {
		view->slowest.limit = count;
	}
	return 0;
}

static int request_ended(void *arg, const struct request *request)
{
	struct requests_view *view = arg;
	int64_t waited_ns = request_waited(request);
	struct slow_request *slow;
	const char *file;

	if (waited_ns < view->least_latency_ns ||
	    (view->unfinished_only && request->outcome != OUTCOME_UNFINISHED) ||
	    !filter_selects_request(&view->analysis->filter, request))
		return 0;
	if (view->slowest.limit &&
	    (waited_ns == TIME_ABSENT || !ranking_admits(&view->slowest, waited_ns)))
		return 0;
	file = view->with_file ? request_file_path(view->analysis, request) : NULL;
	if (!view->slowest.limit)
		return request_rows_add(view->rows, request, file);
	slow = ranking_add(&view->slowest, waited_ns);
	if (!slow)
		return -ENOMEM;
	*slow = (struct slow_request){ *request, file };
	return 0;
}

static int finish(struct requests_view *view)
{
	ranking_sort(&view->slowest);
	for (size_t i = 0; i < view->slowest.count; i++) {
		const struct slow_request *slow = view->slowest.places[i].item;
		int result = request_rows_add(view->rows, &slow->request, slow->file);

		if (result)
			return result;
	}
	return request_rows_finish(view->rows, &view->analysis->warnings);
}

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	struct requests_view *view = settings;
	int result = -ENOMEM;

	view->analysis = analysis;
	view->with_file = meta_has_files(analysis->meta);
	view->rows = request_rows_open(
		output, &(struct request_rows_options){ .format = options->format,
							.with_file = view->with_file,
							.unfinished_only = view->unfinished_only });
	if (view->rows)
		result = tracker_listen(
			analysis->tracker,
			&(struct tracker_listener){ .arg = view, .request_ended = request_ended });
	if (!result)
		result = analysis_run(analysis, error);
	if (!result)
		result = finish(view);
	request_rows_free(view->rows);
	ranking_free(&view->slowest);
	return result;
}

int requests_main(int argc, char **argv)
{
	struct requests_view settings = { .slowest.item_bytes = sizeof(struct slow_request),
					  .least_latency_ns = TIME_ABSENT };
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
	};

	return command_main(&command, argc, argv);
}
