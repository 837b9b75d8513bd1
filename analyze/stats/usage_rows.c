#include "analyze/stats/usage_rows.h"

#include <math.h>

static const struct column tally_columns[TALLY_COLUMNS] = {
	[TALLY_REQUESTS] = { "requests", NULL, COLUMN_INTEGER },
	[TALLY_READS] = { "reads", NULL, COLUMN_INTEGER },
	[TALLY_WRITES] = { "writes", NULL, COLUMN_INTEGER },
	[TALLY_DISCARDS] = { "discards", NULL, COLUMN_INTEGER },
	[TALLY_IOPS] = { "iops", "IOPS", COLUMN_REAL },
	[TALLY_READ_BYTES] = { "disk_read_bytes", "DISK READ", COLUMN_BYTES },
	[TALLY_WRITE_BYTES] = { "disk_write_bytes", "DISK WRITE", COLUMN_BYTES },
	[TALLY_DISCARD_BYTES] = { "disk_discard_bytes", NULL, COLUMN_BYTES },
	[TALLY_MEAN] = { "mean_ns", "MEAN", COLUMN_DURATION },
	[TALLY_P99] = { "p99_ns", "P99", COLUMN_DURATION },
	[TALLY_MAX] = { "max_ns", "MAX", COLUMN_DURATION },
};

int usage_rows_open(struct usage_rows *rows, struct output *output, const char *key,
		    const struct column *columns, size_t column_count, size_t first_tally_column)
{
	memcpy(rows->columns, columns, column_count * sizeof(*columns));
	memcpy(rows->columns + first_tally_column, tally_columns, sizeof(tally_columns));
	rows->columns[PERIOD_START] =
		(struct column){ "start_ns", rows->by_interval ? "TIME(s)" : NULL, COLUMN_TIME };
	rows->columns[PERIOD_END] = (struct column){ "end_ns", NULL, COLUMN_TIME };
	rows->first_tally_column = first_tally_column;
	rows->table = table_open(output, &(struct table_options){ rows->format, key, rows->columns,
								  column_count, .fit = true });
	return rows->table ? 0 : -ENOMEM;
}

size_t usage_rows_admit(struct usage_rows *rows, size_t count)
{
	size_t shown = rows->limit ? MIN(count, rows->limit) : count;

	rows->most_left_out = MAX(rows->most_left_out, count - shown);
	return shown;
}

int usage_rows_add(struct usage_rows *rows, union cell *cells, const struct period *period,
		   const struct io_tally *tally)
{
	double seconds = (double)(period->to_ns - period->from_ns) / NS_PER_S;
	union cell *own = cells + rows->first_tally_column;

	cells[PERIOD_START].integer = period->from_ns;
	cells[PERIOD_END].integer = period->to_ns;
	own[TALLY_REQUESTS].integer = count_cell(io_tally_requests(tally));
	own[TALLY_IOPS].real = seconds > 0 ? (double)io_tally_requests(tally) / seconds : NAN;
	for (int op = OP_READ; op <= OP_DISCARD; op++) {
		own[TALLY_READS + op].integer = count_cell(tally->requests[op]);
		own[TALLY_READ_BYTES + op].integer = count_cell(tally->bytes[op]);
	}
	own[TALLY_MEAN].integer = histogram_mean(&tally->latency);
	own[TALLY_P99].integer = histogram_percentile(&tally->latency, 99);
	own[TALLY_MAX].integer = tally->latency.count ? tally->latency.max : TIME_ABSENT;
	return table_row(rows->table, cells);
}

static int note_missing_completions(struct table *table, const struct analysis *analysis)
{
	for (size_t i = 0; i < tracker_device_count(analysis->tracker); i++) {
		const struct device *device = tracker_device(analysis->tracker, i);

		if (device_is_traced(device) && !device_saw(device, EVENT_COMPLETE) &&
		    filter_selects_device(&analysis->filter, device))
			return table_note(table,
					  "No completion was recorded on %s: its figures are of "
					  "what was submitted.",
					  device_title(device));
	}
	return 0;
}

int usage_rows_finish(struct usage_rows *rows, const struct analysis *analysis)
{
	int result = note_missing_completions(rows->table, analysis);

	if (!result && rows->most_left_out)
		result = table_note(rows->table, "Rows left out: %s%s. --limit 0 shows all.",
				    rows->by_interval ? "up to " : "",
				    format_count(rows->most_left_out).text);
	return result ?: table_finish(rows->table, &analysis->warnings);
}
