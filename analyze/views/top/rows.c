#include "analyze/views/top/rows.h"

#include <math.h>

#include "formats/context/samples.h"

enum {
	PID = PERIOD_COLUMNS,
	PRIORITY,
	USER,
	NAME,
	CGROUP,
	THREADS,
	TALLY,
	DEVICE = TALLY + TALLY_COLUMNS,
	WAIT,
	WAIT_PERCENT,
	SEQUENTIAL,
	CACHE,
	COUNTERS,
	COLUMN_COUNT = COUNTERS + IO_COUNTERS
};

_Static_assert(COLUMN_COUNT <= MAX_USAGE_COLUMNS, "the columns must fit");

static const struct column columns[COLUMN_COUNT] = {
	[PID] = { "pid", "PID", COLUMN_INTEGER },
	[PRIORITY] = { "io_priority", "PRIO", COLUMN_TEXT },
	[USER] = { "user", "USER", COLUMN_TEXT },
	[NAME] = { "process", "COMMAND", COLUMN_TEXT },
	[CGROUP] = { "cgroup", "CGROUP", COLUMN_TEXT },
	[THREADS] = { "threads", "THREADS", COLUMN_INTEGER },
	[DEVICE] = { "device_percent", "DEV%", COLUMN_REAL },
	[WAIT] = { "wait_ns", NULL, COLUMN_DURATION },
	[WAIT_PERCENT] = { "wait_percent", "IO%", COLUMN_REAL },
	[SEQUENTIAL] = { "sequential_percent", "SEQ%", COLUMN_REAL },
	[CACHE] = { "cache_percent", "CACHE%", COLUMN_REAL },
	[COUNTERS + IO_RCHAR] = { "rchar", "RCHAR", COLUMN_BYTES },
	[COUNTERS + IO_WCHAR] = { "wchar", "WCHAR", COLUMN_BYTES },
	[COUNTERS + IO_SYSCR] = { "syscr", NULL, COLUMN_INTEGER },
	[COUNTERS + IO_SYSCW] = { "syscw", NULL, COLUMN_INTEGER },
	[COUNTERS + IO_READ_BYTES] = { "read_bytes", NULL, COLUMN_BYTES },
	[COUNTERS + IO_WRITE_BYTES] = { "write_bytes", "DIRTIED", COLUMN_BYTES },
	[COUNTERS +
		IO_CANCELLED_WRITE_BYTES] = { "cancelled_write_bytes", "CANCELLED", COLUMN_BYTES },
};

static bool is_in_text(int column, enum grouping grouping, bool with_samples, int order)
{
	bool by_pid = grouping == GROUP_BY_PROCESS || grouping == GROUP_BY_THREAD;

	switch (column) {
	case PID:
		return by_pid;
	case PRIORITY:
		return by_pid && with_samples;
	case USER:
		return (by_pid && with_samples) || grouping == GROUP_BY_USER;
	case NAME:
		return by_pid || grouping == GROUP_BY_NAME;
	case CGROUP:
		return grouping == GROUP_BY_CGROUP;
	case THREADS:
		return !by_pid;
	/* With samples the table is wide enough without these two. */
	case TALLY + TALLY_MAX:
		return !with_samples || order == ORDER_MAX;
	case COUNTERS + IO_WCHAR:
		return order == ORDER_WCHAR;
	default:
		return column < CACHE || with_samples;
	}
}

int process_rows_open(struct usage_rows *rows, struct output *output, enum grouping grouping,
		      bool with_samples, int order)
{
	int result = usage_rows_open(rows, output, "processes", columns, COLUMN_COUNT, TALLY);

	for (int column = 0; column < COLUMN_COUNT; column++)
		if (!is_in_text(column, grouping, with_samples, order))
			rows->columns[column].heading = NULL;
	if (grouping == GROUP_BY_THREAD)
		rows->columns[PID].heading = "TID";
	return result;
}

static int add_row(struct usage_rows *rows, const struct period *period,
		   const struct process_usage *usage)
{
	double length_ns = (double)(period->to_ns - period->from_ns);
	union cell cells[COLUMN_COUNT] = {
		[PID].integer = usage->group.pid,
		[PRIORITY].text = usage->group.io_priority,
		[USER].text = usage->group.user,
		[NAME].text = usage->group.name,
		[CGROUP].text = usage->group.cgroup,
		[THREADS].integer = usage->threads,
		[DEVICE].real = 100 * usage->device_share,
		[WAIT].integer = usage->wait_ns,
		[WAIT_PERCENT].real = usage->wait_ns >= 0 && length_ns > 0
					      ? 100 * (double)usage->wait_ns / length_ns
					      : NAN,
		[SEQUENTIAL].real = 100 * usage->sequential_share,
		[CACHE].real = 100 * usage->cache_share,
	};

	for (int i = 0; i < IO_COUNTERS; i++)
		cells[COUNTERS + i].integer = usage->sampled ? whole_count(usage->counters[i]) : -1;
	return usage_rows_add(rows, cells, period, &usage->tally);
}

int process_rows_show(void *arg, const struct period *period,
		      const struct process_usage *const *usages, size_t count)
{
	struct usage_rows *rows = arg;
	size_t shown = usage_rows_admit(rows, count);
	int result = 0;

	for (size_t i = 0; !result && i < shown; i++)
		result = add_row(rows, period, usages[i]);
	return result ?: table_break(rows->table);
}
