#include "analyze/views/stacks/stacks.h"

#include "parse/commands.h"

#define FOLDED (FORMAT_HTML + 1)
#define NOT_CHOSEN (-1)

static const char *const formats[] = { "text", "json", "csv", "html", "folded", NULL };

static const struct option_spec specs[] = {
	{ OPTION_LONG_ONLY, "of", "WHAT", "requests (default, if they were recorded) or waits" },
	{ 0 },
};

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	(void)key;
	return *(int *)settings = option_choice(argument, stack_subject_names, error);
}

static int write_stacks(const void *stacks, int subject, int format, const struct trace_info *info,
			struct output *output, struct error *error)
{
	const struct trace_totals *totals = info->totals;
	json_t *root;
	int result = 0;

	if (subject == NOT_CHOSEN && !totals->has_call_stacks && !totals->has_waits)
		return command_lacks(info, "stacks", "--call-stacks or --waits", error);
	if (subject == NOT_CHOSEN)
		subject = totals->has_call_stacks ? STACKS_OF_REQUESTS : STACKS_OF_WAITS;
	if (subject == STACKS_OF_REQUESTS && !totals->has_call_stacks)
		return command_lacks(info, "stacks of requests", "--call-stacks", error);
	if (subject == STACKS_OF_WAITS && !totals->has_waits)
		return command_lacks(info, "waits", "--waits", error);
	root = stacks_describe(stacks, subject);
	if (!root)
		return -ENOMEM;
	if (format == FOLDED)
		stacks_write_folded(output, root);
	else
		result = document_write(output, format, &stacks_layout, root);
	json_decref(root);
	return result;
}

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct trace_info *info = analysis_info(analysis);
	void *stacks = stacks_section.create(info);
	int result;

	if (!stacks)
		return -ENOMEM;
	result = analysis_add_view(analysis, &stacks_section.ops, stacks);
	result = result ?: analysis_run(analysis, error);
	result = result
			 ?: write_stacks(stacks, *(int *)settings, options->format, info, output,
					 error);
	stacks_section.free(stacks);
	return result;
}

int stacks_main(int argc, char **argv)
{
	int subject = NOT_CHOSEN;
	const struct command command = {
		.help = {
			.name = "ioparse stacks",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Adds up the kernel stacks that submitted I/O (iocap --call-stacks), or those in which\n"
				   "threads slept (iocap --waits). The html format is a flame graph.",
			.examples = "  ioparse stacks trace\n"
				    "  ioparse stacks trace --of waits --process postgres\n"
				    "  ioparse stacks trace --of waits --format html -o flames.html\n",
		},
		.formats = formats,
		.options = { specs, apply, &subject },
		.run = run,
	};

	return command_main(&command, argc, argv);
}
