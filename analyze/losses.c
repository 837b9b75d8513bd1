#include "analyze/losses.h"

#include <stdio.h>
#include <stdlib.h>

#include "formats/context/fields.h"
#include "formats/context/meta.h"

#define MAX_CPUS 8192 /* the kernel's own limit */

struct scan {
	bool started;
	uint64_t zero_ns;
	int64_t now_ns;
	int64_t latest_ns[MAX_CPUS];
};

uint64_t losses_in_meta(const struct meta *meta)
{
	const json_t *count;
	uint64_t sum = 0;
	size_t i;

	json_array_foreach(json_object_get(meta_document(meta), "lost_events_by_cpu"), i, count)
		sum += value_unsigned(count);
	return sum;
}

static int scan_event(struct scan *scan, const struct event *event, struct interval_union *losses)
{
	if (!event_starts_clock(event))
		return 0;
	if (!scan->started)
		scan->zero_ns = event->time_ns;
	scan->started = true;
	scan->now_ns = MAX(scan->now_ns, (int64_t)(event->time_ns - scan->zero_ns));
	if (event->cpu >= MAX_CPUS)
		return 0;
	if (event->kind == EVENT_LOST)
		return interval_union_add(losses, scan->latest_ns[event->cpu], scan->now_ns);
	if (event_is_block(event))
		scan->latest_ns[event->cpu] = scan->now_ns;
	return 0;
}

int losses_scan(const struct trace_options *options, struct interval_union *losses,
		struct error *error)
{
	struct scan *scan = calloc(1, sizeof(*scan));
	const struct event *events;
	struct trace *trace = NULL;
	int result = scan ? trace_open(&trace, options, error) : -ENOMEM;

	for (int count = 1; !result && count && !(options->stop && *options->stop);) {
		count = trace_read(trace, &events, error);
		result = MIN(count, 0);
		for (int i = 0; i < count && !result; i++)
			result = scan_event(scan, &events[i], losses);
	}
	trace_free(trace);
	free(scan);
	return result;
}

int64_t losses_within(const struct trace_info *info, int64_t from_ns, int64_t to_ns)
{
	return interval_union_within(&info->losses, from_ns, to_ns);
}

struct loss_note losses_describe(const struct trace_info *info, bool by_interval)
{
	const struct interval_union *losses = &info->losses;
	int64_t lost_ns = losses_within(info, info_window_start(info), info_window_end(info));
	struct loss_note note = { "" };

	if (lost_ns)
		snprintf(
			note.text, sizeof(note.text),
			"Events were lost for %s, between %.3f s and %.3f s. %s",
			format_duration(lost_ns).text,
			(double)MAX(losses->spans[0].from_ns, info_window_start(info)) / NS_PER_S,
			(double)MIN(losses->spans[losses->count - 1].to_ns, info_window_end(info)) /
				NS_PER_S,
			by_interval
				? "Figures in that time are unknown (-), or too low where shown."
				: "The figures are too low.");
	return note;
}
