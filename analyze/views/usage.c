#include "analyze/views/usage.h"

#include "analyze/losses.h"

/* The rest of a longer silence is one period, so that a damaged time cannot print for ever. */
#define MAX_PERIODS_BETWEEN_EVENTS 100000

double io_tally_score(const struct io_tally *tally, enum io_order order)
{
	switch (order) {
	case ORDER_IOPS:
		return (double)io_tally_requests(tally);
	case ORDER_READ:
		return (double)tally->bytes[OP_READ];
	case ORDER_WRITE:
		return (double)tally->bytes[OP_WRITE];
	case ORDER_LATENCY:
		return (double)histogram_mean(&tally->latency);
	case ORDER_MAX:
		return (double)tally->latency.max;
	default:
		return (double)(tally->bytes[OP_READ] + tally->bytes[OP_WRITE]);
	}
}

/* Samples count until `samples_end_ns`, which may lie past the last event. */
static struct period make_period(const struct trace_info *info, int64_t from_ns, int64_t to_ns,
				 int64_t samples_end_ns)
{
	uint64_t zero_ns = info->totals->zero_ns;

	return (struct period){
		.from_ns = from_ns,
		.to_ns = MAX(to_ns, from_ns),
		.from_clock_ns = from_ns || info->has_start ? zero_ns + from_ns : 0,
		.to_clock_ns =
			samples_end_ns == INT64_MAX ? UINT64_MAX : zero_ns + MAX(samples_end_ns, 0),
	};
}

static struct period rest_of_window(const struct trace_info *info, int64_t from_ns)
{
	return make_period(info, from_ns, info_window_end(info),
			   MIN(info->filter.end_ns, INT64_MAX - 1) + 1);
}

struct period period_of_window(const struct trace_info *info)
{
	return rest_of_window(info, info->filter.start_ns);
}

int usage_table_open(struct usage_table *usage, struct output *output, const char *key,
		     const struct column *columns, size_t column_count)
{
	if (column_count > MAX_USAGE_COLUMNS)
		return -E2BIG;
	memcpy(usage->columns, columns, column_count * sizeof(*columns));
	usage->clock.length_ns = usage->options.interval_ns;
	usage->table = table_open(
		output, &(struct table_options){ usage->options.format, key, usage->columns,
						 column_count, .fit = true,
						 .zero_of_day_ns = info_zero_of_day(usage->info) });
	return usage->table ? 0 : -ENOMEM;
}

int usage_table_advance(struct usage_table *usage, const struct snapshot *in_flight)
{
	const struct filter *filter = &usage->info->filter;
	struct interval_clock *clock = &usage->clock;
	int result = 0;

	interval_clock_start(clock, filter->start_ns, filter->end_ns);
	for (int closed = 0; !result && interval_clock_is_due(clock, in_flight->time_ns);
	     closed++) {
		struct period period;

		if (closed == MAX_PERIODS_BETWEEN_EVENTS) {
			interval_clock_stretch(clock, in_flight->time_ns);
			warnings_add(usage->info->warnings, "intervals-skipped",
				     "the intervals from %s to %s have no event, and are shown as "
				     "one; use a longer --interval to see each",
				     format_duration(clock->from_ns).text,
				     format_duration(clock->to_ns).text);
		}
		period = make_period(usage->info, clock->from_ns, clock->to_ns, clock->due_ns);
		result = usage->close_period(usage->arg, &period, in_flight);
		interval_clock_advance(clock);
	}
	return result;
}

int usage_table_close_last(struct usage_table *usage)
{
	const struct filter *filter = &usage->info->filter;
	struct period period;

	interval_clock_start(&usage->clock, filter->start_ns, filter->end_ns);
	period = rest_of_window(usage->info, usage->clock.from_ns);
	return usage->clock.stopped ? 0 : usage->close_period(usage->arg, &period, NULL);
}

size_t usage_table_limit(struct usage_table *usage, size_t count)
{
	size_t shown = usage->options.limit ? MIN(count, usage->options.limit) : count;

	usage->max_left_out = MAX(usage->max_left_out, count - shown);
	return shown;
}

static int note_missing_completions(struct table *table, const struct trace_info *info)
{
	for (size_t i = 0; i < info_device_count(info); i++) {
		const struct device *device = info_device(info, i);

		if (device_is_traced(device) && !device_saw(device, EVENT_COMPLETE) &&
		    filter_selects_device(&info->filter, device))
			return table_note(table,
					  "No completion was recorded on %s: its figures are of "
					  "what was submitted.",
					  device_title(device));
	}
	return 0;
}

int usage_table_finish(struct usage_table *usage)
{
	int result = note_missing_completions(usage->table, usage->info);
	struct loss_note loss = losses_describe(usage->info, usage->options.interval_ns);

	if (!result && loss.text[0])
		result = table_note(usage->table, "%s", loss.text);
	if (!result && usage->max_left_out)
		result = table_note(usage->table, "Rows left out: %s%s. --limit 0 shows all.",
				    usage->options.interval_ns ? "up to " : "",
				    format_count(usage->max_left_out).text);
	return result ?: table_finish(usage->table, usage->info->warnings);
}
