#include "analyze/views/iostat/rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyze/views/iostat/iowait.h"
#include "base/units.h"

#define MAX_COLUMNS (STYLE_MAX_COLUMNS + 8)

struct iostat_printer {
	struct analysis *analysis;
	struct output *output;
	struct iostat_print_options options;
	struct iowait *iowait;
	struct table *table; /* opened with the first row, when the capture's context is known */
	struct column columns[MAX_COLUMNS];
	struct interval last;
};

/* What one line shows. */
struct line {
	const char *time; /* in text */
	int64_t start_ns;
	int64_t end_ns;
	const struct interval_row *row; /* with no device, all disks together */
	double iowait_percent;
};

static const struct column text_heads[] = {
	{ "time", "Time", COLUMN_TEXT, 9 },
	{ "device", "Device", COLUMN_TEXT, 10 },
};

static const struct column data_heads[] = {
	{ "start_ns", NULL, COLUMN_TIME },     { "end_ns", NULL, COLUMN_TIME },
	{ "device", NULL, COLUMN_TEXT },       { "device_name", NULL, COLUMN_TEXT },
	{ "partition_of", NULL, COLUMN_TEXT },
};

static bool is_text(const struct iostat_printer *printer)
{
	return printer->options.format == FORMAT_TEXT;
}

static bool shows_time_of_day(const struct iostat_printer *printer)
{
	return printer->options.time_of_day &&
	       tracker_totals(printer->analysis->tracker)->wall_zero_ns != TIME_ABSENT;
}

static int open_table(struct iostat_printer *printer)
{
	const struct iostat_style *style = printer->options.style;
	struct table_options options = { printer->options.format, "intervals", printer->columns };
	struct column *end = is_text(printer)
				     ? mempcpy(printer->columns, text_heads, sizeof(text_heads))
				     : mempcpy(printer->columns, data_heads, sizeof(data_heads));

	if (shows_time_of_day(printer))
		printer->columns[0].width = sizeof("03:00:15.000") - 1;
	for (const struct style_column *column = style->columns; column->column.key; column++)
		*end++ = column->column;
	if (style->p99)
		*end++ = (struct column){ "p99_ns", "p99", COLUMN_DURATION, 8 };
	printer->iowait = iowait_open(printer->analysis->meta);
	if (printer->iowait)
		*end++ = (struct column){ "%iowait", "%iowait", COLUMN_REAL };
	options.column_count = end - printer->columns;
	printer->table = table_open(printer->output, &options);
	return printer->table ? 0 : -ENOMEM;
}

static bool saw_a_start(const struct device *disk)
{
	return device_saw(disk, EVENT_QUEUE) || device_saw(disk, EVENT_GET_REQUEST) ||
	       device_saw(disk, EVENT_INSERT) || device_saw(disk, EVENT_ISSUE);
}

/* Without Q a trace has no merges in it, and with only C no times, whatever the kernel did. */
static bool can_tell(const struct device *disk, enum figure figure)
{
	switch (figure) {
	case FIGURE_MERGES:
	case FIGURE_MERGE_RATE:
	case FIGURE_MERGED_PERCENT:
		return !disk || device_saw(disk, EVENT_QUEUE);
	case FIGURE_AWAIT_MS:
	case FIGURE_WAITED_MS:
	case FIGURE_BUSY_PER_REQUEST_MS:
	case FIGURE_DEPTH:
	case FIGURE_BUSY_PERCENT:
	case FIGURE_BUSY_S:
	case FIGURE_BUSY_MS:
	case FIGURE_WEIGHTED_MS:
	case FIGURE_IN_FLIGHT:
		return !disk || saw_a_start(disk);
	default:
		return true;
	}
}

static union cell figure_cell(const struct style_column *column, const struct interval_row *row)
{
	const struct activity *activity = column->cumulative ? &row->so_far : &row->latest;
	double value = can_tell(row->disk, column->figure)
			       ? activity_figure(activity, column->figure, column->ops)
			       : NAN;

	if (column->column.type == COLUMN_REAL)
		return (union cell){ .real = value };
	return (union cell){ .integer = value < (double)INT64_MAX ? llround(value) : -1 };
}

static int print_line(struct iostat_printer *printer, const struct line *line)
{
	const struct iostat_style *style = printer->options.style;
	const struct device *device = line->row->device;
	union cell cells[MAX_COLUMNS], *cell = cells;

	if (is_text(printer)) {
		cell++->text = line->time;
		cell++->text = device ? device_title(device) : "all";
	} else {
		cell++->integer = line->start_ns;
		cell++->integer = line->end_ns;
		cell++->text = device ? device->label : "all";
		cell++->text = device && device->name[0] ? device->name : NULL;
		cell++->text = device != line->row->disk ? line->row->disk->label : NULL;
	}
	for (const struct style_column *column = style->columns; column->column.key; column++)
		*cell++ = figure_cell(column, line->row);
	if (style->p99)
		cell++->integer = line->row->p99_ns;
	cell->real = line->iowait_percent;
	return table_row(printer->table, cells);
}

/* Returns the number of disks. */
static size_t sum_disks(const struct interval *interval, struct interval_row *all)
{
	size_t disks = 0;

	*all = (struct interval_row){ .latest.length_ns = interval->end_ns - interval->start_ns };
	for (size_t i = 0; i < interval->row_count; i++) {
		const struct interval_row *row = interval->rows[i];

		if (row->device != row->disk)
			continue;
		activity_add(&all->latest, &row->latest);
		activity_add(&all->so_far, &row->so_far);
		all->so_far.in_flight += row->so_far.in_flight;
		disks++;
	}
	activity_count_sectors_once(&all->latest);
	return disks;
}

static struct label time_label(const struct iostat_printer *printer, int64_t time_ns)
{
	struct label label;

	if (shows_time_of_day(printer))
		return analysis_time_of_day(printer->analysis, time_ns);
	snprintf(label.text, sizeof(label.text), "%.3f", (double)time_ns / NS_PER_S);
	return label;
}

int iostat_print_interval(void *arg, const struct interval *interval)
{
	struct iostat_printer *printer = arg;
	uint64_t zero_ns = tracker_totals(printer->analysis->tracker)->zero_ns;
	struct label time = time_label(printer, interval->end_ns);
	struct line line = { time.text, interval->start_ns, interval->end_ns };
	struct interval_row all;
	int result = printer->table ? 0 : open_table(printer);

	if (!result && interval->row_count > 1)
		result = table_break(printer->table);
	line.iowait_percent = iowait_percent(printer->iowait, zero_ns + interval->start_ns,
					     zero_ns + interval->end_ns);
	for (size_t i = 0; i < interval->row_count && !result; i++) {
		line.row = interval->rows[i];
		result = print_line(printer, &line);
	}
	if (!result && printer->options.style->machine_totals && sum_disks(interval, &all) > 1) {
		line.row = &all;
		result = print_line(printer, &line);
	}
	printer->last = *interval;
	return result;
}

static int print_averages(struct iostat_printer *printer)
{
	int result = table_break(printer->table);

	for (size_t i = 0; i < printer->last.row_count && !result; i++) {
		struct interval_row whole = *printer->last.rows[i];

		whole.latest = whole.so_far;
		result = print_line(printer, &(struct line){ "Average:", .row = &whole,
							     .iowait_percent = NAN });
	}
	return result;
}

/* The lines of vmstat -D, in its words. */
static int note_machine_totals(struct iostat_printer *printer)
{
	static const struct {
		const char *name;
		enum figure figure;
		unsigned ops;
	} totals[] = {
		{ "total reads", FIGURE_REQUESTS, 1 << OP_READ },
		{ "merged reads", FIGURE_MERGES, 1 << OP_READ },
		{ "read sectors", FIGURE_SECTORS, 1 << OP_READ },
		{ "milli reading", FIGURE_WAITED_MS, 1 << OP_READ },
		{ "writes", FIGURE_REQUESTS, 1 << OP_WRITE },
		{ "merged writes", FIGURE_MERGES, 1 << OP_WRITE },
		{ "written sectors", FIGURE_SECTORS, 1 << OP_WRITE },
		{ "milli writing", FIGURE_WAITED_MS, 1 << OP_WRITE },
		{ "inprogress IO", FIGURE_IN_FLIGHT },
		{ "milli spent IO", FIGURE_BUSY_MS },
		{ "milli weighted IO", FIGURE_WEIGHTED_MS },
	};
	struct interval_row all;
	size_t disks = sum_disks(&printer->last, &all);
	int result = table_note(printer->table, "%13zu disks", disks);

	if (!result && printer->options.partitions)
		result = table_note(printer->table, "%13zu partitions",
				    printer->last.row_count - disks);
	for (size_t i = 0; i < ARRAY_SIZE(totals) && !result; i++)
		result = table_note(printer->table, "%13.0f %s",
				    activity_figure(&all.so_far, totals[i].figure, totals[i].ops),
				    totals[i].name);
	return result;
}

/* A row cannot wait to learn whether a C will ever come, so it takes the device to be busy. */
static int note_no_completions(struct iostat_printer *printer)
{
	for (size_t i = 0; i < printer->last.row_count; i++) {
		const struct device *disk = printer->last.rows[i]->disk;

		if (!device_saw(disk, EVENT_COMPLETE))
			return table_note(printer->table,
					  "%s has no completion (C). Unless it hung, its depth and "
					  "busy time mean nothing.",
					  device_title(disk));
	}
	return 0;
}

/* Says why a flag changed nothing. */
static int note_missing(struct iostat_printer *printer)
{
	struct interval_row all;

	if (!printer->last.row_count)
		return table_note(printer->table, "No device was traced in the time selected.");
	if (printer->options.time_of_day && !shows_time_of_day(printer) &&
	    table_note(printer->table, "The trace does not record the time of day."))
		return -ENOMEM;
	if (printer->options.partitions &&
	    sum_disks(&printer->last, &all) == printer->last.row_count)
		return table_note(printer->table, "The trace shows no I/O through a partition.");
	return 0;
}

int iostat_printer_finish(struct iostat_printer *printer)
{
	const struct iostat_style *style = printer->options.style;
	int result = printer->table ? 0 : open_table(printer);

	if (!result && style->averages && is_text(printer))
		result = print_averages(printer);
	if (!result && style->machine_totals)
		result = note_machine_totals(printer);
	if (!result)
		result = note_missing(printer);
	if (!result)
		result = note_no_completions(printer);
	return result ? result : table_finish(printer->table, &printer->analysis->warnings);
}

struct iostat_printer *iostat_printer_create(struct analysis *analysis, struct output *output,
					     const struct iostat_print_options *options)
{
	struct iostat_printer *printer = calloc(1, sizeof(*printer));

	if (printer)
		*printer = (struct iostat_printer){ analysis, output, *options };
	return printer;
}

void iostat_printer_free(struct iostat_printer *printer)
{
	if (!printer)
		return;
	table_free(printer->table);
	iowait_free(printer->iowait);
	free(printer);
}
