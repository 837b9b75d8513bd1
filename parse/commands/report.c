#include "analyze/views/report/report.h"

#include <string.h>

#include "analyze/views/report/layout/layout.h"
#include "parse/command.h"
#include "parse/commands.h"

int command_build_report(json_t **root, struct analysis *analysis, bool with_charts,
			 struct error *error)
{
	const struct trace_info *info = analysis_info(analysis);
	struct report *report = report_create(info, with_charts);
	int result = report ? analysis_add_view(analysis, report_ops(report), report) : -ENOMEM;

	result = result ?: analysis_run(analysis, error);
	*root = result ? NULL : report_snapshot(report, info->warnings);
	report_free(report);
	return result || *root ? result : -ENOMEM;
}

enum {
	BRIEF = OPTION_LONG_ONLY,
	FAIL_ON
};

struct report_settings {
	bool is_brief;
	int fail_on; /* an index into `severities`, or -1 */
	bool has_failed;
};

static const char *const severities[] = { "info", "warning", "critical", NULL };

static const struct option_spec specs[] = {
	{ BRIEF, "brief", NULL, "only a few lines, to paste into a chat" },
	{ FAIL_ON, "fail-on", "SEVERITY",
	  "exit with 5 on a finding from info, warning or critical up" },
	{ 0 },
};

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct report_settings *settings = arg;

	if (key == FAIL_ON)
		return settings->fail_on = option_choice(argument, severities, error);
	settings->is_brief = true;
	return 0;
}

static int check(void *arg, struct command_options *options, struct error *error)
{
	const struct report_settings *settings = arg;

	if (settings->is_brief && options->format != FORMAT_TEXT)
		return error_set(error, EINVAL, "--brief is text; leave out --format");
	return 0;
}

static bool has_finding_from(const json_t *root, int severity)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(tree_at(root, "findings"), i, finding)
		for (const char *const *name = &severities[severity]; *name; name++)
			if (!strcmp(tree_string(finding, "severity"), *name))
				return true;
	return false;
}

static int run(void *arg, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	struct report_settings *settings = arg;
	json_t *root;
	int result = options->format == FORMAT_HTML
			     ? command_build_page(&root, options, analysis, error)
			     : command_build_report(&root, analysis, false, error);

	settings->has_failed =
		!result && settings->fail_on >= 0 && has_finding_from(root, settings->fail_on);
	result = result
			 ?: document_write(output, options->format,
					   settings->is_brief ? &brief_layout : &report_layout,
					   root);
	json_decref(root);
	return result;
}

int report_main(int argc, char **argv)
{
	struct report_settings settings = { .fail_on = -1 };
	const struct command command = {
		.help = {
			.name = "ioparse report",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Says what went wrong and where the time went, queue or device; then, for each\n"
				   "device, latency, merges, seeks, processes and the slowest requests.",
			.examples = "  ioparse report trace\n"
				    "  ioparse report trace --brief --fail-on warning\n"
				    "  ioparse report trace --process postgres --start 03:00:10 --end 03:00:20\n"
				    "  ioparse report trace --format json -o before.json\n"
				    "  ioparse report trace --format html -o report.html\n",
		},
		.formats = page_formats,
		.options = { specs, apply, &settings },
		.check = check,
		.run = run,
	};
	int status = command_main(&command, argc, argv);

	return settings.has_failed && status != STATUS_FAILED ? STATUS_FINDING : status;
}
