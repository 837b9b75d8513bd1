#include "analyze/views/explain/explain.h"

#include <inttypes.h>

#include "analyze/views/explain/layout.h"
#include "analyze/views/waits/waits.h"
#include "parse/command.h"
#include "parse/commands.h"

#define MAX_SLOWEST 1000

struct explain_view {
	uint64_t id, slowest, wait;
};

static const struct option_spec specs[] = {
	{ OPTION_LONG_ONLY, "slowest", "N", "explain the N slowest requests, in place of an ID" },
	{ OPTION_LONG_ONLY + 1, "wait", "ID",
	  "explain this wait of `ioparse waits`, down to the disk" },
	{ 0 },
};

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	struct explain_view *view = settings;

	if (key != OPTION_LONG_ONLY)
		return parse_count(argument, INT64_MAX, &view->wait) || !view->wait
			       ? error_set(error, EINVAL,
					   "'%s' is no ID; `ioparse waits` shows them", argument)
			       : 0;
	if (parse_count(argument, MAX_SLOWEST, &view->slowest) || !view->slowest)
		return error_set(error, EINVAL, "'%s' is not a number from 1 to %d", argument,
				 MAX_SLOWEST);
	return 0;
}

static int check(void *settings, struct command_options *options, struct error *error)
{
	struct explain_view *view = settings;
	struct analysis_options *analysis = &options->analysis;
	const char *last = analysis->names[analysis->name_count - 1];
	bool has_id = !parse_count(last, INT64_MAX, &view->id);

	if (view->wait && (view->slowest || (has_id && analysis->name_count > 1)))
		return error_set(error, EINVAL, "give --wait or a request to explain, not both");
	if (view->wait)
		return 0;
	if (view->slowest) {
		view->id = 0;
		if (has_id && analysis->name_count > 1)
			return error_set(error, EINVAL, "give an ID or --slowest, not both");
		return 0;
	}
	if (!has_id || !view->id)
		return error_set(error, EINVAL,
				 "after the trace, give a request's ID as `ioparse requests` shows "
				 "it, or use --slowest 1");
	analysis->name_count--;
	return 0;
}

static int explain_wait(const struct explain_view *view, const struct command_options *options,
			struct analysis *analysis, struct output *output, struct error *error)
{
	const struct trace_info *info = analysis_info(analysis);
	int result = command_run_view(
		analysis, &wait_explainer_view,
		wait_explainer_create(info, output, options->format, view->wait), error);

	if (result == -ENOENT)
		return error_set(error, ENOENT,
				 "the trace has no wait %" PRIu64 ": take an ID from `ioparse "
				 "waits` on the same trace",
				 view->wait);
	return result == -ENODATA ? command_lacks(info, "waits", "--waits", error) : result;
}

static int explain_requests(const struct explain_view *view, const struct command_options *options,
			    struct analysis *analysis, struct output *output, struct error *error)
{
	const struct trace_info *info = analysis_info(analysis);
	struct explain_collector *collector = explain_create(info, view->id, view->slowest);
	json_t *root = NULL;
	int result = collector ? analysis_add_view(analysis, &explain_ops, collector) : -ENOMEM;

	result = result ?: analysis_run(analysis, error);
	if (!result && !(root = explain_describe(collector, info)))
		result = -ENOMEM;
	if (!result && view->id && !json_array_size(json_object_get(root, "requests")))
		result = error_set(error, ENOENT,
				   "the trace has no request %" PRIu64 ": take an ID from `ioparse "
				   "requests` on the same trace, or use --slowest 1",
				   view->id);
	result = result ?: document_write(output, options->format, &explain_layout, root);
	json_decref(root);
	explain_free(collector);
	return result;
}

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct explain_view *view = settings;

	return (view->wait ? explain_wait : explain_requests)(view, options, analysis, output,
							      error);
}

int explain_main(int argc, char **argv)
{
	struct explain_view settings = { 0 };
	const struct command command = {
		.help = {
			.name = "ioparse explain",
			.usage = "[OPTIONS] TRACE... ID|--slowest N|--wait ID",
			.summary = "Says why a request was slow: its timeline, its way through the stack, and whose\n"
				   "requests were served before it. The filters choose among the slowest.\n"
				   "With --wait, follows a thread's sleep through its wakers down to the disk.",
			.examples = "  ioparse explain trace 4711\n"
				    "  ioparse explain trace --slowest 3\n"
				    "  ioparse explain trace --slowest 1 --process postgres --op read\n"
				    "  ioparse explain trace --wait 412\n",
		},
		.formats = table_formats,
		.options = { specs, apply, &settings },
		.check = check,
		.run = run,
	};

	return command_main(&command, argc, argv);
}
