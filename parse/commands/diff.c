#include "analyze/views/diff/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/views/report/report.h"
#include "parse/command.h"
#include "parse/commands.h"

enum {
	FAIL_OVER = OPTION_LONG_ONLY
};

static const struct option_spec specs[] = {
	{ FAIL_OVER, "fail-over", "PERCENT", "exit with 4 if mean or p99 latency grew by more" },
	{ 0 },
};

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	struct diff_options *diff = settings;
	size_t digits = strspn(argument, "0123456789.");
	char *end;

	(void)key;
	diff->fail_over = strtod(argument, &end) / 100;
	if (!digits || end != argument + digits || (*end && strcmp(end, "%") != 0) ||
	    !isfinite(diff->fail_over))
		return error_set(error, EINVAL, "'%s' is not a percentage such as 20%%", argument);
	return 0;
}

static int check(void *settings, struct command_options *options, struct error *error)
{
	struct diff_options *diff = settings;

	if (options->analysis.name_count != SIDES)
		return error_set(
			error, EINVAL,
			"name two traces or saved reports, not %zu; for a set of files give "
			"its base name or its folder",
			options->analysis.name_count);
	if (options->analysis.anonymize)
		return error_set(error, EINVAL,
				 "a diff shows the names that it is given; save both sides with "
				 "`ioparse report --anonymize --format json`, and compare those");
	memcpy(diff->sources, options->analysis.names, sizeof(diff->sources));
	if (!strcmp(diff->sources[BEFORE], "-") && !strcmp(diff->sources[AFTER], "-"))
		return error_set(error, EINVAL, "only one of the two can come from standard input");
	return 0;
}

static int read_report(struct diff_options *diff, enum side side,
		       const struct command_options *options, struct error *error)
{
	const char *const *name = &diff->sources[side];
	json_t **report = &diff->reports[side];
	struct command_options one = *options;
	struct analysis *analysis = NULL;
	int result;

	result = file_guard_output(*name, options->output_path, error)
			 ?: saved_report_load(report, *name, &options->analysis, error);
	diff->is_saved[side] = result > 0;
	if (result)
		return MIN(result, 0);
	one.analysis.names = name;
	one.analysis.name_count = 1;
	result = command_open_analysis(&analysis, &one, error);
	result = result ?: command_build_report(report, analysis, false, error);
	analysis_free(analysis);
	return result;
}

static int compare(json_t **root, struct diff_options *diff, const struct command_options *options,
		   struct error *error)
{
	int result = 0;

	for (int side = 0; !result && side < SIDES; side++)
		result = read_report(diff, side, options, error);
	*root = result ? NULL : diff_build(diff);
	for (int side = 0; side < SIDES; side++)
		json_decref(diff->reports[side]);
	if (!*root)
		return result ?: -ENOMEM;
	/* A gate that passed on an empty capture would hide every regression. */
	if (!isnan(diff->fail_over) && !diff_compares_latency(*root))
		return error_set(
			error, ENODATA,
			"--fail-over has nothing to judge: no device has timed requests in "
			"both %s and %s",
			diff->sources[BEFORE], diff->sources[AFTER]);
	return 0;
}

static int run(struct diff_options *diff, const struct command_options *options)
{
	struct warnings warnings = { 0 };
	struct output *output = NULL;
	struct error error = { 0 };
	json_t *root;
	int result = compare(&root, diff, options, &error), status;

	result = result ?: console_open_output(&output, options->output_path, &error);
	result = result ?: document_write(output, options->format, &diff_layout, root);
	diff_list_warnings(root, &warnings);
	status = command_finish(options, output, &warnings, result, &error);
	if (status != STATUS_FAILED && json_array_size(tree_find(root, "regressions")))
		status = STATUS_REGRESSION;
	json_decref(root);
	return status;
}

int diff_main(int argc, char **argv)
{
	struct diff_options diff = { .fail_over = NAN };
	const struct command command = {
		.help = {
			.name = "ioparse diff",
			.usage = "[OPTIONS] BEFORE AFTER",
			.summary = "Says what changed between two traces or saved JSON reports, largest change first.",
			.examples = "  ioparse diff monday tuesday --process postgres\n"
				    "  ioparse report trace --format json -o baseline.json\n"
				    "  ioparse diff baseline.json trace --fail-over 20%\n",
		},
		.formats = page_formats,
		.options = { specs, apply, &diff },
		.check = check,
	};
	struct command_options options;
	int status;

	return command_parse(&command, argc, argv, &options, &status) ? run(&diff, &options)
								      : status;
}
