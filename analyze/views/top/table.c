/* Prints the table of `ioparse top`. */
#include <stdio.h>
#include <stdlib.h>

#include "analyze/losses.h"
#include "analyze/views/top/accounts.h"

struct top {
	struct process_accounts accounts;
	struct usage_table usage;
};

static struct value counter_value(const struct process_usage *usage, int counter)
{
	return usage->sampled ? value_integer(whole_count(usage->counters[counter])) : VALUE_NULL;
}

/* Text leaves out what the grouping cannot fill, and with samples what would make it too wide. */
/* clang-format off */
#define COLUMNS(X) \
	PERIOD_COLUMNS(X, period, options->interval_ns) \
	X(value_measure(usage->group.pid), "pid", \
	  HEADING_IF(by_pid, grouping == GROUP_BY_THREAD ? "TID" : "PID"), TYPE_INTEGER, 0, \
	  "The process or thread; null if unknown, or for other groups") \
	X(value_text(usage->group.io_priority), "io_priority", \
	  HEADING_IF(by_pid && sampled, "PRIO"), TYPE_TEXT, 0, \
	  "Its I/O priority; null if unknown") \
	X(value_text(usage->group.user), "user", \
	  HEADING_IF((by_pid && sampled) || grouping == GROUP_BY_USER, "USER"), TYPE_TEXT, 0, \
	  "Its user; null if unknown") \
	X(value_text(name), "process", \
	  HEADING_IF(by_pid || grouping == GROUP_BY_NAME, "COMMAND"), TYPE_TEXT, 0, \
	  "Its name; null if unknown") \
	X(value_text(cgroup), "cgroup", \
	  HEADING_IF(grouping == GROUP_BY_CGROUP, "CGROUP"), TYPE_TEXT, 0, \
	  "Its cgroup; null if unknown") \
	X(value_integer(usage->threads), "threads", HEADING_IF(!by_pid, "THREADS"), TYPE_INTEGER, \
	  0, \
	  "Threads that did I/O") \
	TALLY_COLUMNS(X, period, &usage->tally, true, !sampled || options->order == ORDER_MAX, \
		      true) \
	X(value_real(100 * usage->device_share), "device_percent", "DEV%", TYPE_REAL, 0, \
	  "Its share of all time in the devices; null if there was none") \
	X(value_measure(usage->wait_ns), "wait_ns", NULL, TYPE_DURATION, 0, \
	  "Time with any request outstanding; null without D and C events") \
	X(value_real(usage->wait_ns < 0 ? NAN : period_rate(period, 100.0 * usage->wait_ns, 1)), \
	  "wait_percent", "IO%", TYPE_REAL, 0, \
	  "That time as a share of the period; null if unknown") \
	X(value_real(100 * usage->sequential_share), "sequential_percent", "SEQ%", TYPE_REAL, 0, \
	  "Bios that began where a recent one ended; null without bios") \
	X(value_real(100 * usage->cache_share), "cache_percent", HEADING_IF(sampled, "CACHE%"), \
	  TYPE_REAL, 0, \
	  "Bytes read that came from no disk; null if it read little") \
	X(counter_value(usage, IO_RCHAR), "rchar", HEADING_IF(sampled, "RCHAR"), TYPE_BYTES, 0, \
	  "Bytes read by system calls; null without samples") \
	X(counter_value(usage, IO_WCHAR), "wchar", \
	  HEADING_IF(options->order == ORDER_WCHAR, "WCHAR"), TYPE_BYTES, 0, \
	  "Bytes written by system calls; null without samples") \
	X(counter_value(usage, IO_SYSCR), "syscr", NULL, TYPE_INTEGER, 0, \
	  "System calls that read; null without samples") \
	X(counter_value(usage, IO_SYSCW), "syscw", NULL, TYPE_INTEGER, 0, \
	  "System calls that write; null without samples") \
	X(counter_value(usage, IO_READ_BYTES), "read_bytes", NULL, TYPE_BYTES, 0, \
	  "Bytes fetched from any storage; null without samples") \
	X(counter_value(usage, IO_WRITE_BYTES), "write_bytes", HEADING_IF(sampled, "DIRTIED"), \
	  TYPE_BYTES, 0, \
	  "Bytes dirtied or written directly; null without samples") \
	X(counter_value(usage, IO_CANCELLED_WRITE_BYTES), "cancelled_write_bytes", \
	  HEADING_IF(sampled, "CANCELLED"), TYPE_BYTES, 0, \
	  "Dirty bytes dropped before writeback; null without samples") \
	X(value_text(usage->group.command), "command", NULL, TYPE_TEXT, 0, \
	  "The role that its title names; null if none") \
	X(value_measure(lost_ns), "lost_ns", HEADING_IF(info->losses.count, "LOST"), \
	  TYPE_DURATION, 0, \
	  "Time in which events were lost; if most of an interval, the trace's figures are null")
/* clang-format on */

static bool is_hidden(const struct top *top, const struct period *period, int64_t lost_ns)
{
	return top->usage.options.interval_ns &&
	       loss_hides_period(lost_ns, period->to_ns - period->from_ns);
}

/* The columns from "requests" up to "cache_percent" come from events, and the rest from /proc. */
static void hide_traced_figures(const struct column *column, struct value *value)
{
	for (bool is_traced = false; strcmp(column->key, "cache_percent") != 0; column++, value++) {
		is_traced |= !strcmp(column->key, "requests");
		if (is_traced)
			*value = VALUE_NULL;
	}
}

/* Text names the role, and also the cgroup where two rows would otherwise look alike. */
static struct title title_of(const struct process_group *group, bool with_cgroup)
{
	struct party party = { .cgroup = with_cgroup ? group->cgroup : NULL,
			       .command = group->command };

	snprintf(party.name, sizeof(party.name), "%s", group->name ?: "");
	return party_title(&party);
}

static int add_row(struct top *top, const struct period *period, int64_t lost_ns,
		   const struct process_usage *usage, bool has_namesake)
{
	const struct process_group *group = &usage->group;
	bool is_text = top->usage.options.format == FORMAT_TEXT;
	struct title title = title_of(group, has_namesake),
		     place = cgroup_title(group->cgroup ?: "");
	const char *name = is_text && group->name ? title.text : group->name;
	const char *cgroup = is_text && group->cgroup ? place.text : group->cgroup;
	struct value values[] = { COLUMNS(VALUE_OF) };

	if (is_hidden(top, period, lost_ns))
		hide_traced_figures(top->usage.columns, values);
	return table_add(top->usage.table, values);
}

static uint64_t title_key(const struct process_group *group)
{
	return hash_string(group->command ?: group->name ?: "");
}

/* Maps each title to its first group, or to `titles` itself if it is used in several cgroups. */
static int find_namesakes(struct map *titles, struct process_usage *rows, size_t count)
{
	for (struct process_usage *row = rows; row < rows + count; row++) {
		void *first = map_get(titles, title_key(&row->group));

		if (first == titles ||
		    (first && ((struct process_group *)first)->cgroup == row->group.cgroup))
			continue;
		if (map_put(titles, title_key(&row->group), first ? (void *)titles : &row->group))
			return -ENOMEM;
	}
	return 0;
}

static int add_rows(struct top *top, const struct period *period, struct process_usage *rows,
		    size_t count)
{
	int64_t lost_ns = losses_within(top->usage.info, period->from_ns, period->to_ns);
	struct map titles = { 0 };
	int result = find_namesakes(&titles, rows, count);

	/* An interval with no row would read as an idle one. */
	if (!count && is_hidden(top, period, lost_ns))
		return add_row(top, period, lost_ns,
			       &(struct process_usage){ .group.pid = NO_PID, .cache_share = NAN },
			       false);
	for (size_t i = 0; i < count && !result; i++)
		result = add_row(top, period, lost_ns, &rows[i],
				 map_get(&titles, title_key(&rows[i].group)) == &titles);
	map_free(&titles, NULL);
	return result;
}

static int close_period(void *arg, const struct period *period, const struct snapshot *in_flight)
{
	struct top *top = arg;
	struct process_usage *rows;
	size_t count;
	int result = process_accounts_close(&top->accounts, period, in_flight);

	if (result)
		return result;
	rows = process_accounts_snapshot(&top->accounts, top->usage.options.order, &count);
	if (!rows)
		return -ENOMEM;
	result = add_rows(top, period, rows, usage_table_limit(&top->usage, count));
	free(rows);
	process_accounts_reset(&top->accounts);
	return result ?: table_break(top->usage.table);
}

static int consume(void *view, const struct batch *batch)
{
	struct top *top = view;
	int result = process_accounts_consume(&top->accounts, batch);

	if (result || !batch->in_flight)
		return result;
	return fold_queue_run(&top->accounts.folds, batch->in_flight)
		       ?: usage_table_advance(&top->usage, batch->in_flight);
}

static int64_t snapshot_due(const void *view)
{
	const struct top *top = view;

	return fold_queue_due_ns(&top->accounts.folds, top->usage.clock.due_ns);
}

static int add_notes(const struct top *top, struct table *table)
{
	int64_t interval_ns = top->usage.options.interval_ns;
	int result;

	if (!meta_has_samples(top->usage.info->meta))
		return table_note(
			table, "Without iocap's samples each PID is a thread, and buffered writes "
			       "show as a kworker's.");
	result = table_note(table, "CACHE%% to CANCELLED come from /proc/PID/io and cover all "
				   "devices, traced or not.");
	if (!result)
		result = table_note(table, "DIRTIED is who really wrote: buffered writes reach "
					   "the disk later, from a kworker.");
	if (!result && interval_ns && interval_ns < NS_PER_S)
		result = table_note(table, "They are sampled about once a second, and spread "
					   "evenly over shorter intervals.");
	if (!result && top->accounts.missed_exits)
		result = table_note(table, "The kernel did not report every exit: a process may "
					   "lack its last second.");
	return result;
}

static int finish(void *view)
{
	struct top *top = view;
	int result = usage_table_close_last(&top->usage);

	result = result ?: add_notes(top, top->usage.table);
	return result ?: usage_table_finish(&top->usage);
}

static void top_free(void *view)
{
	struct top *top = view;

	process_accounts_free(&top->accounts);
	table_free(top->usage.table);
	free(top);
}

void *top_create(const struct trace_info *info, struct output *output,
		 const struct usage_options *options, enum grouping grouping)
{
	bool by_pid = grouping == GROUP_BY_PROCESS || grouping == GROUP_BY_THREAD;
	bool sampled = meta_has_samples(info->meta);
	const struct column columns[] = { COLUMNS(COLUMN_OF) };
	struct top *top = malloc(sizeof(*top));

	if (!top)
		return NULL;
	top->usage = (struct usage_table){ info, *options, close_period, top };
	process_accounts_init(&top->accounts, info, &top->usage.clock, grouping);
	if (!usage_table_open(&top->usage, output, "processes", columns, ARRAY_SIZE(columns)))
		return top;
	top_free(top);
	return NULL;
}

const struct view_type top_view = { { RECORD_BIT(BIO_QUEUED) | RECORD_BIT(REQUEST_ENDED), consume,
				      snapshot_due },
				    finish,
				    top_free };
