/* Prints intervals as a table in one of the styles. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyze/losses.h"
#include "analyze/views/iostat/internal.h"

#define MAX_COLUMNS (MAX_STYLE_COLUMNS + 8)

struct iostat {
	const struct trace_info *info;
	struct output *output;
	struct iostat_options options;
	const struct iostat_style *style;
	struct samples *samples; /* NULL if the capture has none */
	struct table *table;     /* opened with the first row, when the wall clock is known */
	struct column columns[MAX_COLUMNS];
	struct intervals intervals;
};

struct line {
	const char *time; /* in text */
	int64_t start_ns;
	int64_t end_ns;
	const struct interval_row *row; /* with no device, all disks together */
	double iowait_percent;
	int64_t lost_ns;
};

/* clang-format off */
#define TEXT_COLUMNS(X) \
	X(value_text(line->time), "time", "Time", TYPE_TEXT, 9, \
	  "When the interval ends") \
	X(value_text(device ? device_title(device) : "all"), "device", "Device", TYPE_TEXT, 10, \
	  "The device's name")

#define DATA_COLUMNS(X) \
	X(value_measure(line->start_ns), "start_ns", NULL, TYPE_TIME, 0, \
	  "When the interval starts") \
	X(value_measure(line->end_ns), "end_ns", NULL, TYPE_TIME, 0, \
	  "When the interval ends") \
	X(value_text(device ? device->label : "all"), "device", NULL, TYPE_TEXT, 0, \
	  "The device's major and minor number, or all") \
	X(value_text(device && device->name[0] ? device->name : NULL), "device_name", NULL, \
	  TYPE_TEXT, 0, \
	  "The device's name; null if unknown") \
	X(value_text(device != line->row->disk ? line->row->disk->label : NULL), "partition_of", \
	  NULL, TYPE_TEXT, 0, \
	  "The partition's disk; null for a disk")
/* clang-format on */

/* Each row starts with one of these lists, and goes on with the style's columns. */
static const struct column text_heads[] = { TEXT_COLUMNS(COLUMN_OF) };
static const struct column data_heads[] = { DATA_COLUMNS(COLUMN_OF) };

static bool is_text(const struct iostat *iostat)
{
	return iostat->options.format == FORMAT_TEXT;
}

static bool shows_time_of_day(const struct iostat *iostat)
{
	return iostat->info->time_of_day && iostat->info->totals->wall_zero_ns != TIME_ABSENT;
}

static int open_table(struct iostat *iostat)
{
	const struct iostat_style *style = iostat->style;
	struct table_options options = { iostat->options.format, "intervals", iostat->columns };
	struct column *end = is_text(iostat)
				     ? mempcpy(iostat->columns, text_heads, sizeof(text_heads))
				     : mempcpy(iostat->columns, data_heads, sizeof(data_heads));

	if (shows_time_of_day(iostat))
		iostat->columns[0].width = sizeof("03:00:15.000") - 1;
	for (const struct style_column *column = style->columns; column->column.key; column++) {
		*end = column->column;
		end++->help = figure_help(column->figure);
	}
	if (style->p99)
		*end++ = (struct column){ "p99_ns", "p99", TYPE_DURATION, 8,
					  "99th percentile of total time; null if none is known" };
	iostat->samples = samples_open(iostat->info->meta, SAMPLE_WITHOUT_THREADS);
	if (iostat->samples)
		*end++ = (struct column){ "%iowait", "%iowait", TYPE_REAL, 0,
					  "CPU time in iowait; null where it was not sampled" };
	*end++ = (struct column){ "lost_ns", iostat->info->losses.count ? "lost" : NULL,
				  TYPE_DURATION, 8,
				  "Time in which events were lost; if most, the figures are null" };
	options.column_count = end - iostat->columns;
	iostat->table = table_open(iostat->output, &options);
	return iostat->table ? 0 : -ENOMEM;
}

static struct value figure_value(const struct style_column *column, const struct interval_row *row)
{
	double figure = activity_figure(column->cumulative ? &row->so_far : &row->latest,
					column->figure, column->ops);

	if (row->disk && !figure_is_known(column->figure, row->disk))
		return VALUE_NULL;
	if (column->column.type == TYPE_REAL)
		return value_real(figure);
	return figure < (double)INT64_MAX ? value_measure(llround(figure)) : VALUE_NULL;
}

static int print_line(struct iostat *iostat, const struct line *line)
{
	const struct device *device = line->row->device;
	const struct value text[] = { TEXT_COLUMNS(VALUE_OF) }, data[] = { DATA_COLUMNS(VALUE_OF) };
	bool is_hidden = loss_hides_period(line->lost_ns, line->end_ns - line->start_ns);
	struct value values[MAX_COLUMNS];
	struct value *end = is_text(iostat) ? mempcpy(values, text, sizeof(text))
					    : mempcpy(values, data, sizeof(data));

	for (const struct style_column *column = iostat->style->columns; column->column.key;
	     column++)
		*end++ = is_hidden ? VALUE_NULL : figure_value(column, line->row);
	if (iostat->style->p99)
		*end++ = is_hidden ? VALUE_NULL : value_measure(line->row->p99_ns);
	if (iostat->samples)
		*end++ = value_real(line->iowait_percent);
	*end = value_measure(line->lost_ns);
	return table_add(iostat->table, values);
}

/* Returns the number of disks. */
static size_t sum_disks(const struct interval *interval, struct interval_row *all)
{
	size_t disks = 0;

	*all = (struct interval_row){ .latest.length_ns = interval->end_ns - interval->start_ns };
	for (size_t i = 0; i < interval->row_count; i++) {
		const struct interval_row *row = &interval->rows[i];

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

static struct label time_label(const struct iostat *iostat, int64_t time_ns)
{
	struct label label;

	if (shows_time_of_day(iostat))
		return info_time_of_day(iostat->info, time_ns);
	snprintf(label.text, sizeof(label.text), "%.3f", (double)time_ns / NS_PER_S);
	return label;
}

static int print_interval(void *arg, const struct interval *interval)
{
	struct iostat *iostat = arg;
	uint64_t zero_ns = iostat->info->totals->zero_ns;
	struct label time = time_label(iostat, interval->end_ns);
	struct line line = { time.text, interval->start_ns, interval->end_ns };
	struct interval_row all;
	int result = iostat->table ? 0 : open_table(iostat);

	if (!result && interval->row_count > 1)
		result = table_break(iostat->table);
	line.lost_ns = losses_within(iostat->info, interval->start_ns, interval->end_ns);
	line.iowait_percent = iowait_percent(iostat->samples, zero_ns + interval->start_ns,
					     zero_ns + interval->end_ns);
	for (size_t i = 0; i < interval->row_count && !result; i++) {
		line.row = &interval->rows[i];
		result = print_line(iostat, &line);
	}
	if (!result && iostat->style->machine_totals && sum_disks(interval, &all) > 1) {
		line.row = &all;
		result = print_line(iostat, &line);
	}
	return result;
}

static int print_averages(struct iostat *iostat)
{
	struct line line = { "Average:", iostat->info->filter.start_ns,
			     iostat->intervals.last.end_ns, .iowait_percent = NAN };
	int result = table_break(iostat->table);

	line.lost_ns = losses_within(iostat->info, line.start_ns, line.end_ns);
	for (size_t i = 0; i < iostat->intervals.last.row_count && !result; i++) {
		struct interval_row whole = iostat->intervals.last.rows[i];

		whole.latest = whole.so_far;
		line.row = &whole;
		result = print_line(iostat, &line);
	}
	return result;
}

/* Adds the lines of vmstat -D, in its words. */
static int note_machine_totals(struct iostat *iostat)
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
	size_t disks = sum_disks(&iostat->intervals.last, &all);
	int result = table_note(iostat->table, "%13zu disks", disks);

	if (!result && iostat->options.partitions)
		result = table_note(iostat->table, "%13zu partitions",
				    iostat->intervals.last.row_count - disks);
	for (size_t i = 0; i < ARRAY_SIZE(totals) && !result; i++)
		result = table_note(iostat->table, "%13.0f %s",
				    activity_figure(&all.so_far, totals[i].figure, totals[i].ops),
				    totals[i].name);
	return result;
}

/* Rows are printed before it is known whether any C will come, so they show the device as busy. */
static int note_no_completions(struct iostat *iostat)
{
	for (size_t i = 0; i < iostat->intervals.last.row_count; i++) {
		const struct device *disk = iostat->intervals.last.rows[i].disk;

		if (!device_saw(disk, EVENT_COMPLETE))
			return table_note(iostat->table,
					  "%s has no completion (C). Unless it hung, its depth and "
					  "busy time mean nothing.",
					  device_title(disk));
	}
	return 0;
}

/* Says why a flag changed nothing. */
static int note_missing(struct iostat *iostat)
{
	struct interval_row all;

	if (!iostat->intervals.last.row_count)
		return table_note(iostat->table, "No device was traced in the time selected.");
	if (iostat->info->time_of_day && !shows_time_of_day(iostat) &&
	    table_note(iostat->table, "The trace does not record the time of day."))
		return -ENOMEM;
	if (iostat->options.partitions &&
	    sum_disks(&iostat->intervals.last, &all) == iostat->intervals.last.row_count)
		return table_note(iostat->table, "The trace shows no I/O through a partition.");
	return 0;
}

static int finish(void *view)
{
	struct iostat *iostat = view;
	const struct iostat_style *style = iostat->style;
	struct loss_note loss = losses_describe(iostat->info, true);
	int result = intervals_finish(&iostat->intervals);

	if (!result && !iostat->table)
		result = open_table(iostat);
	if (!result && style->averages && is_text(iostat))
		result = print_averages(iostat);
	if (!result && style->machine_totals)
		result = note_machine_totals(iostat);
	result = result ?: note_missing(iostat);
	result = result ?: note_no_completions(iostat);
	if (!result && loss.text[0])
		result = table_note(iostat->table, "%s", loss.text);
	return result ? result : table_finish(iostat->table, iostat->info->warnings);
}

static int consume(void *view, const struct batch *batch)
{
	return intervals_consume(&((struct iostat *)view)->intervals, batch);
}

static int64_t snapshot_due(const void *view)
{
	const struct intervals *intervals = &((const struct iostat *)view)->intervals;

	return fold_queue_due_ns(&intervals->folds, intervals->clock.due_ns);
}

void *iostat_create(const struct trace_info *info, struct output *output,
		    const struct iostat_options *options)
{
	struct iostat *iostat = malloc(sizeof(*iostat));

	if (!iostat)
		return NULL;
	*iostat = (struct iostat){ info, output, *options, &iostat_styles[options->style] };
	iostat->intervals = (struct intervals){ info,
						options->partitions,
						print_interval,
						iostat,
						{ options->interval_ns, .includes_end = true } };
	return iostat;
}

static void iostat_free(void *view)
{
	struct iostat *iostat = view;

	table_free(iostat->table);
	samples_free(iostat->samples);
	intervals_free(&iostat->intervals);
	free(iostat);
}

const struct view_type iostat_view = { { RECORD_BIT(REQUEST_ENDED), consume, snapshot_due },
				       finish,
				       iostat_free };
