#include "analyze/views/report/report.h"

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

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	json_t *root;
	int result = options->format == FORMAT_HTML
			     ? command_build_page(&root, options, analysis, error)
			     : command_build_report(&root, analysis, false, error);

	(void)settings;
	result = result ?: document_write(output, options->format, &report_layout, root);
	json_decref(root);
	return result;
}

int report_main(int argc, char **argv)
{
	const struct command command = {
		.help = {
			.name = "ioparse report",
			.usage = "[OPTIONS] TRACE...",
			.summary = "Says what went wrong and where the time went, queue or device; then, for each\n"
				   "device, latency, merges, seeks, processes and the slowest requests.",
			.examples = "  ioparse report trace\n"
				    "  ioparse report trace --process postgres --start 03:00:10 --end 03:00:20\n"
				    "  ioparse report trace --format json -o before.json\n"
				    "  ioparse report trace --format html -o report.html\n",
		},
		.formats = page_formats,
		.run = run,
	};

	return command_main(&command, argc, argv);
}
