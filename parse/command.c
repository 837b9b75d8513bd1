#include "parse/command.h"

#include <sys/stat.h>
#include <unistd.h>

const char *const table_formats[] = { "text", "json", "csv", NULL };
const char *const page_formats[] = { "text", "json", "csv", "html", NULL };

enum {
	FORMAT = OPTION_LONG_ONLY,
	STRICT,
	ANONYMIZE,
	THREADS,
	CONTEXT
};

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	struct command_options *options = settings;

	if (key == FORMAT)
		return options->format = option_choice(argument, options->formats, error);
	if (key == THREADS)
		return console_parse_threads(&options->analysis.threads, argument, error);
	if (key == STRICT)
		options->strict = true;
	else if (key == ANONYMIZE)
		options->analysis.anonymize = true;
	else if (key == 't')
		options->analysis.time_of_day = true;
	else if (key == CONTEXT)
		options->analysis.context_name = argument;
	else
		options->output_path = argument;
	return 0;
}

static void list_formats(char *text, size_t size, const char *const *formats)
{
	size_t used = snprintf(text, size, "%s (default)", formats[0]);

	for (size_t i = 1; formats[i] && used < size; i++)
		used += snprintf(text + used, size - used, "%s%s", formats[i + 1] ? ", " : " or ",
				 formats[i]);
}

static int after_batch(void *arg, const struct trace *trace)
{
	struct command_watch *watch = arg;
	struct output *output = watch->output;

	if (output && trace_is_live(trace))
		return output_flush(output);
	progress_update(&watch->progress, trace_progress(trace), output);
	return output ? output->failure : 0;
}

bool command_parse(const struct command *command, int argc, char **argv,
		   struct command_options *options, int *status)
{
	char formats[80];
	const struct option_spec specs[] = {
		{ FORMAT, "format", "FORMAT", formats },
		{ 'o', "output", "FILE", "write to this file, not to standard output" },
		{ 't', "time-of-day", NULL, "show the time of day, not seconds into the trace" },
		{ ANONYMIZE, "anonymize", NULL, "replace host, process, cgroup and file names" },
		{ STRICT, "strict", NULL, "exit with 3 if there is any warning" },
		{ CONTEXT, "context", "NAME",
		  "take names and files from NAME.meta.json, as for a pipe" },
		THREADS_OPTION(THREADS),
		{ 0 },
	};
	struct option_group groups[] = { command->options,
					 { specs, apply, options },
					 filter_options(&options->analysis) };
	size_t skipped = !command->options.specs;
	struct error error = { 0 };
	int first, result;

	*options = (struct command_options){ .formats = command->formats };
	options->analysis = (struct analysis_options){ .filter = FILTER_EVERYTHING,
						       .is_streaming = command->is_streaming,
						       .after_batch = after_batch,
						       .arg = &options->watch };
	list_formats(formats, sizeof(formats), command->formats);
	first = console_parse_options(argc, argv, &command->help, groups + skipped,
				      ARRAY_SIZE(groups) - skipped, status);
	if (!first)
		return false;
	options->analysis.names = (const char *const *)argv + first;
	options->analysis.name_count = argc - first;
	result = (first < argc || command->needs_no_operand) && command->check
			 ? command->check(command->options.settings, options, &error)
			 : 0;
	if (result < 0)
		*status = usage_error(&command->help, "%s", error_message(&error, result));
	else if (!options->analysis.name_count)
		*status = usage_error(
			&command->help,
			"name a trace: its base name, a file, a folder, or - for a pipe");
	return *status == STATUS_DONE;
}

/* A pipe with attachments may be read to its end before the analysis is even open. */
static bool names_a_pipe(const struct analysis_options *options)
{
	const char *name = options->names[0];
	struct stat status;

	return !(strcmp(name, "-") ? stat(name, &status) : fstat(STDIN_FILENO, &status)) &&
	       !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

int command_open_analysis(struct analysis **analysis, const struct command_options *options,
			  struct error *error)
{
	struct analysis_options stoppable = options->analysis;
	int result;

	stoppable.stop = console_catch_interrupt();
	console_wait_after_ctrl_c(names_a_pipe(&stoppable));
	result = analysis_open(analysis, &stoppable, error);
	if (result)
		return result;
	console_wait_after_ctrl_c(analysis_is_live(*analysis));
	result = analysis_guard_output(*analysis, options->output_path, error);
	if (result) {
		analysis_free(*analysis);
		*analysis = NULL;
	}
	return result;
}

int command_run_view(struct analysis *analysis, const struct view_type *type, void *view,
		     struct error *error)
{
	int result;

	if (!view)
		return -ENOMEM;
	result = analysis_add_view(analysis, &type->ops, view);
	result = result ?: analysis_run(analysis, error);
	result = result ?: type->finish(view);
	type->free(view);
	return result;
}

int command_finish(const struct command_options *options, struct output *output,
		   const struct warnings *warnings, int result, struct error *error)
{
	struct command_watch *watch = options->analysis.arg;

	progress_erase(&watch->progress);
	/* A failed write has no message until the commit gives it one. */
	if (output && (result >= 0 || output->failure))
		result = output_commit(output, error);
	else
		output_discard(output);
	return console_finish(warnings, options->strict, result, error);
}

int command_run(const struct command *command, struct command_options *options)
{
	struct analysis *analysis = NULL;
	struct output *output = NULL;
	struct error error = { 0 };
	int status, result;

	result = command_open_analysis(&analysis, options, &error);
	result = result ?: console_open_output(&output, options->output_path, &error);
	options->watch.output = output;
	if (!result)
		result = command->run(command->options.settings, options, analysis, output, &error);
	status =
		command_finish(options, output, analysis ? analysis_info(analysis)->warnings : NULL,
			       result, &error);
	analysis_free(analysis);
	return status;
}

int command_main(const struct command *command, int argc, char **argv)
{
	struct command_options options;
	int status;

	return command_parse(command, argc, argv, &options, &status)
		       ? command_run(command, &options)
		       : status;
}
