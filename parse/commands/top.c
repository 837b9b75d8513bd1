#include "analyze/views/top/rows.h"
#include "parse/commands.h"
#include "parse/commands/ranking_options.h"

enum {
	BY = RANKING_KEYS_END
};

struct top_view {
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

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	struct top_view *view = settings;

	if (key == BY)
		return view->grouping = option_choice(argument, grouping_names, error);
	return ranking_options_apply(&view->ranking, key, argument, error);
}

static int check_for_samples(const struct top_view *view, const struct analysis *analysis,
			     struct error *error)
{
	bool for_grouping = view->grouping == GROUP_BY_USER || view->grouping == GROUP_BY_CGROUP;

	if (meta_has_samples(analysis->meta) ||
	    !(for_grouping || process_order_needs_samples(view->ranking.order)))
		return 0;
	return error_set(error, ENODATA,
			 "--%s %s needs the NAME.samples.jsonl that iocap stores beside a trace, "
			 "and %s has none",
			 for_grouping ? "by" : "sort",
			 for_grouping ? grouping_names[view->grouping]
				      : orders[view->ranking.order],
			 analysis->options.names[0]);
}

static int add_notes(const struct top_view *view, const struct analysis *analysis,
		     const struct process_ledger *ledger, struct table *table)
{
	int64_t interval_ns = view->ranking.interval_ns;
	int result;

	if (!meta_has_samples(analysis->meta))
		return table_note(
			table, "Without iocap's samples each PID is a thread, and buffered writes "
			       "show as a kworker's.");
	result = table_note(table, "CACHE%% to CANCELLED come from /proc/PID/io and cover all "
				   "devices, traced or not.");
	result = result
			 ?: table_note(table, "DIRTIED is who really wrote: buffered writes reach "
					      "the disk later, from a kworker.");
	if (!result && interval_ns && interval_ns < NS_PER_S)
		result = table_note(table, "They are sampled about once a second, and spread "
					   "evenly over shorter intervals.");
	if (!result && process_ledger_missed_exits(ledger))
		result = table_note(table, "The kernel did not report every exit: a process may "
					   "lack its last second.");
	return result;
}

static int run(void *settings, const struct command_options *options, struct analysis *analysis,
	       struct output *output, struct error *error)
{
	const struct top_view *view = settings;
	struct usage_rows rows = ranking_options_rows(&view->ranking, options->format);
	const struct process_ledger_options wanted = { view->grouping, view->ranking.order,
						       view->ranking.interval_ns, process_rows_show,
						       &rows };
	struct process_ledger *ledger = NULL;
	int result = check_for_samples(view, analysis, error);

	result =
		result
			?: process_rows_open(&rows, output, view->grouping,
					     meta_has_samples(analysis->meta), view->ranking.order);
	if (!result && !(ledger = process_ledger_create(analysis, &wanted)))
		result = -ENOMEM;
	result = result ?: analysis_run(analysis, error);
	result = result ?: process_ledger_finish(ledger);
	result = result ?: add_notes(view, analysis, ledger, rows.table);
	result = result ?: usage_rows_finish(&rows, analysis);
	process_ledger_free(ledger);
	table_free(rows.table);
	return result;
}

int top_main(int argc, char **argv)
{
	struct top_view settings = { .ranking.orders = orders };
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
		.run = run,
	};

	return command_main(&command, argc, argv);
}
