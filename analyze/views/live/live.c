/*
 * Cuts the trace into frames. An event on the edge of two intervals belongs to the earlier one for
 * `iostat` and to the later one for `top`. Each part keeps its own clock, so that its figures equal
 * that command's, and a frame is delivered once both have passed its end.
 */
#include <stdio.h>
#include <stdlib.h>

#include "analyze/losses.h"
#include "analyze/views/live/internal.h"
#include "base/text.h"
#include "formats/context/fields.h"

/* A longer silence is one frame, so that a damaged time cannot play for ever. */
#define MAX_SILENT_INTERVALS 10000

struct live {
	const struct trace_info *info;
	struct live_options options;
	struct live_devices devices;
	struct usage_table periods; /* only its clock is used */
	struct live_panes panes;
	struct live_findings findings;
	struct live_frame *frame; /* has its panes, and awaits its devices; or NULL */
	size_t warnings_shown;
};

static struct live_frame *create_frame(void)
{
	struct live_frame *frame = malloc(sizeof(*frame));

	if (frame)
		*frame = (struct live_frame){ .devices = empty_device_table,
					      .panes = { empty_party_table, empty_file_table,
							 empty_wait_table, empty_finding_table } };
	return frame;
}

/* A disk that hung before the capture began leaves no event, just as an idle one does. */
struct live_frame *live_empty_frame(const struct trace_info *info)
{
	struct live_frame *frame = create_frame();
	const json_t *device;
	size_t i;

	json_array_foreach(tree_find(meta_document(info->meta), "devices"), i, device) {
		int64_t count = tree_find_integer(device, "diskstats.start.in_flight");

		if (frame && count > 0 && field_is_true(device, "traced"))
			snprintf(frame->notice, sizeof(frame->notice),
				 "%s had %s in flight at the start. If nothing shows, it has hung.",
				 field_string(device, "name"), format_count(count).text);
	}
	return frame;
}

/* Samples from before the first event or after the last would inflate a rate, so they are cut off.
 */
static int close_period(void *arg, const struct period *period, const struct snapshot *in_flight)
{
	struct live *live = arg;
	uint64_t zero_ns = live->info->totals->zero_ns;
	struct period exact = { period->from_ns, period->to_ns, zero_ns + period->from_ns,
				zero_ns + period->to_ns };

	live->frame = create_frame();
	if (!live->frame)
		return -ENOMEM;
	live->frame->start_ns = period->from_ns;
	live->frame->end_ns = period->to_ns;
	live->frame->time = live_time_label(live->info, period->to_ns);
	return live_panes_describe(&live->panes, live->frame, &exact, in_flight);
}

static const struct device *device_without_completions(const struct live *live)
{
	const struct interval *interval = &live->devices.intervals.last;

	for (size_t i = 0; i < interval->row_count; i++)
		if (!device_saw(interval->rows[i].disk, EVENT_COMPLETE))
			return interval->rows[i].disk;
	return NULL;
}

static void copy_text(char *target, size_t size, const char *text)
{
	text_sanitize(target, size, text, strlen(text));
}

static void write_notice(struct live *live, int64_t lost_ns, bool is_lost)
{
	const struct warnings *warnings = live->info->warnings;
	const struct device *device = device_without_completions(live);
	char *notice = live->frame->notice;
	size_t size = sizeof(live->frame->notice);

	if (lost_ns)
		snprintf(notice, size, "Events were lost for %s of this interval: figures are %s.",
			 format_duration(lost_ns).text, is_lost ? "unknown" : "too low");
	else if (device)
		snprintf(notice, size,
			 "%s has no completion: unless it hung, DEPTH and BUSY mean nothing.",
			 device_title(device));
	else if (live->warnings_shown < warnings->count)
		copy_text(notice, size, warnings->list[live->warnings_shown++].message);
}

static int deliver_frame(struct live *live, const struct snapshot *in_flight)
{
	struct live_frame *frame = live->frame;
	int64_t lost_ns = losses_within(live->info, frame->start_ns, frame->end_ns);
	bool is_lost = loss_hides_period(lost_ns, frame->end_ns - frame->start_ns);
	int result = live_devices_describe(&live->devices, frame, is_lost);

	result = result ?: live_findings_describe(&live->findings, frame, in_flight);
	if (result)
		return result;
	write_notice(live, lost_ns, is_lost);
	if (is_lost) {
		live_table_hide_figures(&frame->devices);
		for (int pane = 0; pane < PANE_COUNT; pane++)
			live_table_hide_figures(&frame->panes[pane]);
	}
	live->frame = NULL;
	return live->options.deliver(live->options.arg, frame);
}

/* A snapshot that is dated back to the time at which a clock is due closes only one interval. */
static struct snapshot dated(const struct snapshot *in_flight, int64_t time_ns)
{
	struct snapshot copy = *in_flight;

	copy.time_ns = MIN(time_ns, in_flight->time_ns);
	return copy;
}

static int close_frames(struct live *live, const struct snapshot *in_flight)
{
	struct interval_clock *panes = &live->periods.clock,
			      *devices = &live->devices.intervals.clock;
	const struct filter *filter = &live->info->filter;
	int64_t now_ns = in_flight->time_ns;
	struct snapshot then;
	int result = 0;

	interval_clock_start(panes, filter->start_ns, filter->end_ns);
	interval_clock_start(devices, filter->start_ns, filter->end_ns);
	for (bool is_due = true; is_due && !result;) {
		then = dated(in_flight, panes->due_ns);
		if (!live->frame && (result = usage_table_advance(&live->periods, &then)))
			break;
		is_due = interval_clock_is_due(devices, now_ns);
		then = dated(in_flight, devices->due_ns);
		result =
			live_devices_consume(&live->devices, &(struct batch){ .in_flight = &then });
		if (!result && is_due)
			result = deliver_frame(live, in_flight);
		if (interval_clock_is_due(devices, now_ns) &&
		    interval_clock_overdue(devices, now_ns) > MAX_SILENT_INTERVALS) {
			interval_clock_stretch(devices, now_ns);
			interval_clock_stretch(panes, now_ns - 1);
		}
	}
	return result;
}

static int consume(void *view, const struct batch *batch)
{
	struct live *live = view;
	struct batch records = *batch;
	int result = live_findings_consume(&live->findings, batch);

	records.in_flight = NULL;
	result = result ?: live_devices_consume(&live->devices, &records);
	result = result ?: live_panes_consume(&live->panes, &records);
	if (result || !batch->in_flight)
		return result;
	return fold_queue_run(&live->panes.processes.folds, batch->in_flight)
		       ?: close_frames(live, batch->in_flight);
}

static int64_t snapshot_due(const void *view)
{
	const struct live *live = view;
	const struct intervals *intervals = &live->devices.intervals;
	int64_t due_ns = MIN(intervals->clock.due_ns, live_findings_due_ns(&live->findings));

	if (!live->frame)
		due_ns = MIN(due_ns, live->periods.clock.due_ns);
	return fold_queue_due_ns(&intervals->folds,
				 fold_queue_due_ns(&live->panes.processes.folds, due_ns));
}

static int finish(void *view)
{
	struct live *live = view;
	struct intervals *intervals = &live->devices.intervals;
	int result;

	if (!intervals->clock.started || intervals->clock.stopped ||
	    live->info->totals->duration_ns < intervals->clock.from_ns)
		return 0;
	result = live->frame ? 0 : usage_table_close_last(&live->periods);
	result = result ?: intervals_finish(intervals);
	return result ?: deliver_frame(live, NULL);
}

void *live_create(const struct trace_info *info, const struct live_options *options)
{
	struct live *live = calloc(1, sizeof(*live));

	if (!live)
		return NULL;
	live->info = live->periods.info = live->panes.info = live->findings.info = info;
	live->options = *options;
	live->periods.close_period = close_period;
	live->periods.arg = live;
	live->periods.clock.length_ns = options->interval_ns;
	live->panes.options = &live->options;
	live->findings.is_pipe = options->is_pipe;
	live_devices_init(&live->devices, info, options->interval_ns);
	live_panes_init(&live->panes, &live->periods.clock);
	return live;
}

static void live_free(void *view)
{
	struct live *live = view;

	live_frame_free(live->frame);
	live_findings_free(&live->findings);
	live_panes_free(&live->panes);
	live_devices_free(&live->devices);
	free(live);
}

/* The report reads along, and it takes every kind of record but the events themselves. */
const struct view_type live_view = { { ~RECORD_BIT(EVENT), consume, snapshot_due },
				     finish,
				     live_free };
