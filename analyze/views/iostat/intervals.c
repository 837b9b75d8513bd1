/* Counts each device's activity by interval. */
#include <stdlib.h>

#include "analyze/stats/histogram.h"
#include "analyze/views/iostat/internal.h"
#include "base/array.h"

/* One damaged timestamp must not fill a disk with idle rows. */
#define MAX_IDLE_INTERVALS 1000000

/* These are the counts of a disk or a partition. */
struct device_counts {
	struct interval_row row; /* `so_far` lacks the open interval */
	struct busy_time busy;
	struct histogram totals;
};

static struct device_counts *counts_of(struct intervals *intervals, const struct device *disk,
				       const struct device *device)
{
	struct device_counts *counts =
		index_array_get(&intervals->devices, device->index, sizeof(*counts));

	if (counts && unlikely(!counts->row.device))
		counts->row = (struct interval_row){ device, disk };
	return counts;
}

/* A request that began before the trace has a wait of unknown length. */
static int64_t wait_of(const struct request *request)
{
	bool should_have_g =
		op_has_bios(request->op) && device_saw(request->device, EVENT_GET_REQUEST);
	int64_t known_ns = should_have_g ? request->total_ns : request_latency(request);

	if (request->allocated_ns == TIME_ABSENT && known_ns == TIME_ABSENT)
		return TIME_ABSENT;
	return request->ended_ns - request_accounted_from(request);
}

static int count_completion(struct device_counts *counts, const struct request *request)
{
	struct activity *activity = &counts->row.latest;
	struct op_activity *op = &activity->ops[request->op];

	op->requests++;
	op->merges += request_merges(request);
	op->sectors += request->sectors_done;
	if (!origin_is_traced(&request->origin) && !request->device->is_counted_beneath)
		op->own_sectors += request->sectors_done;
	mean_time_add(&op->wait, wait_of(request));
	if (request->op == OP_FLUSH)
		return 0;
	mean_time_add(&activity->queue, request->queue_ns);
	mean_time_add(&activity->service, request->service_ns);
	return histogram_add(&counts->totals, request->total_ns);
}

static int count_in(struct intervals *intervals, const struct device *device,
		    const struct request *request, int64_t until_ns, bool completed)
{
	struct device_counts *counts = counts_of(intervals, request->device, device);
	int64_t from_ns = MAX(request_accounted_from(request), intervals->clock.from_ns);

	if (!counts)
		return -ENOMEM;
	if (from_ns < until_ns) {
		counts->row.latest.weighted_ns += until_ns - from_ns;
		if (busy_time_add(&counts->busy, &intervals->folds, request->device, from_ns,
				  until_ns))
			return -ENOMEM;
	}
	counts->row.latest.in_flight += !completed;
	return completed ? count_completion(counts, request) : 0;
}

/* The kernel counts a request from its allocation, or from Q where there are no requests. */
static bool is_accounted(const struct request *request)
{
	if (request->stage == STAGE_SUBMITTED)
		return device_is_bio_based(request->device);
	return request->stage != STAGE_REMAPPED;
}

/* Counts the part of a request's life that lies in the open interval. */
static int count_request(struct intervals *intervals, const struct request *request,
			 int64_t until_ns, bool completed)
{
	const struct filter *filter = &intervals->info->filter;
	int result;

	if (request->op == OP_PASSTHROUGH || (!completed && !is_accounted(request)))
		return 0;
	if (!filter_selects_any_time(filter, request))
		return 0;
	result = count_in(intervals, request->device, request, until_ns, completed);
	if (!result && intervals->partitions && request->origin.partition)
		result = count_in(intervals, request->origin.partition, request, until_ns,
				  completed);
	return result;
}

static int request_ended(void *arg, const struct request *request)
{
	struct intervals *intervals = arg;

	if (intervals->clock.stopped || request->outcome == OUTCOME_LOST ||
	    request->ended_ns < intervals->clock.from_ns)
		return 0;
	return count_request(intervals, request, request->ended_ns,
			     request->outcome == OUTCOME_COMPLETED);
}

/* `in_flight` is NULL at the end of the trace. Every selected device gets a row, even if idle. */
static int count_in_flight(struct intervals *intervals, const struct snapshot *in_flight,
			   int64_t end_ns)
{
	const struct trace_info *info = intervals->info;

	for (size_t i = 0; i < info_device_count(info); i++) {
		const struct device *device = info_device(info, i);

		if (!device_is_traced(device) || !filter_selects_device(&info->filter, device))
			continue;
		if (!counts_of(intervals, device, device))
			return -ENOMEM;
		for (size_t j = 0; in_flight && j < in_flight->devices[i].count; j++) {
			const struct request *request = &in_flight->devices[i].requests[j];

			if (!request->seems_lost &&
			    count_request(intervals, request, end_ns, false))
				return -ENOMEM;
		}
	}
	return 0;
}

static uint64_t row_order(const struct interval_row *row)
{
	return (uint64_t)row->disk->number << 32 |
	       (row->device == row->disk ? 0 : row->device->number);
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(row_order(a), row_order(b));
}

int intervals_snapshot(const struct intervals *intervals, int64_t end_ns, struct interval *interval)
{
	interval->start_ns = intervals->clock.from_ns;
	interval->end_ns = end_ns;
	interval->row_count = 0;
	for (size_t i = 0; i < intervals->devices.capacity; i++) {
		const struct device_counts *counts = intervals->devices.records[i];
		struct interval_row *row;

		if (!counts)
			continue;
		if (array_reserve(interval->rows, interval->row_capacity, interval->row_count + 1))
			return -ENOMEM;
		row = &interval->rows[interval->row_count++];
		*row = counts->row;
		row->latest.length_ns = end_ns - interval->start_ns;
		row->latest.busy_ns = interval_union_total(&counts->busy.spans);
		row->p99_ns = histogram_percentile(&counts->totals, 99);
		activity_add(&row->so_far, &row->latest);
		row->so_far.length_ns = end_ns - intervals->info->filter.start_ns;
		row->so_far.in_flight = row->latest.in_flight;
	}
	if (interval->row_count > 1)
		qsort(interval->rows, interval->row_count, sizeof(*interval->rows), compare_rows);
	return 0;
}

/* The intervals before the first row had no known device. They are shown as idle on this one. */
static int deliver_idle_start(const struct intervals *intervals, const struct interval_row *first)
{
	int64_t length_ns = intervals->clock.length_ns, until_ns = intervals->clock.from_ns;
	struct interval_row idle = { first->device, first->disk, .latest.length_ns = length_ns,
				     .p99_ns = TIME_ABSENT };
	struct interval interval = { intervals->info->filter.start_ns, 0, &idle, 1 };
	int result = 0;

	if ((until_ns - interval.start_ns) / length_ns > MAX_IDLE_INTERVALS)
		return 0;
	for (; interval.start_ns < until_ns && !result; interval.start_ns += length_ns) {
		interval.end_ns = interval.start_ns + length_ns;
		idle.so_far.length_ns += length_ns;
		result = intervals->deliver(intervals->arg, &interval);
	}
	return result;
}

static int close_interval(struct intervals *intervals, const struct snapshot *in_flight,
			  int64_t end_ns)
{
	struct interval *interval = &intervals->last;
	bool is_first = !interval->row_count;
	int result = count_in_flight(intervals, in_flight, end_ns);

	result = result ?: intervals_snapshot(intervals, end_ns, interval);
	if (result || !interval->row_count)
		return result;
	for (const struct interval_row *row = interval->rows;
	     row < interval->rows + interval->row_count; row++) {
		struct device_counts *counts =
			index_array_find(&intervals->devices, row->device->index);

		counts->row =
			(struct interval_row){ row->device, row->disk, .so_far = row->so_far };
		interval_union_free(&counts->busy.spans);
		histogram_reset(&counts->totals);
	}
	if (is_first)
		result = deliver_idle_start(intervals, interval->rows);
	return result ?: intervals->deliver(intervals->arg, interval);
}

/* Opens the next interval or, after a silence too long to print, the one that holds `now_ns`. */
static void open_next(struct intervals *intervals, int64_t now_ns)
{
	struct interval_clock *clock = &intervals->clock;
	int64_t idle = interval_clock_overdue(clock, now_ns);

	if (idle > MAX_IDLE_INTERVALS) {
		warnings_add(intervals->info->warnings, "intervals-skipped",
			     "the %s intervals without an event after %s are left out; "
			     "use a longer --interval to see them",
			     format_count(idle).text, format_duration(clock->to_ns).text);
		interval_clock_stretch(clock, now_ns);
	}
	interval_clock_advance(clock);
}

static int take_snapshot(void *arg, const struct snapshot *in_flight)
{
	struct intervals *intervals = arg;
	const struct filter *filter = &intervals->info->filter;
	int result = fold_queue_run(&intervals->folds, in_flight);

	interval_clock_start(&intervals->clock, filter->start_ns, filter->end_ns);
	while (!result && interval_clock_is_due(&intervals->clock, in_flight->time_ns)) {
		result = close_interval(intervals, in_flight, intervals->clock.to_ns);
		open_next(intervals, in_flight->time_ns);
	}
	return result;
}

int intervals_consume(struct intervals *intervals, const struct batch *batch)
{
	return batch_visit(batch, intervals,
			   (struct record_handlers){ .request_ended = request_ended,
						     .in_flight = take_snapshot });
}

int intervals_finish(struct intervals *intervals)
{
	const struct interval_clock *clock = &intervals->clock;
	int64_t duration_ns = intervals->info->totals->duration_ns;

	if (!clock->started || clock->stopped || duration_ns < clock->from_ns)
		return 0;
	return close_interval(intervals, NULL, MIN(clock->to_ns, duration_ns));
}

static void device_counts_free(void *record)
{
	struct device_counts *counts = record;

	interval_union_free(&counts->busy.spans);
	histogram_free(&counts->totals);
}

void intervals_free(struct intervals *intervals)
{
	index_array_free(&intervals->devices, device_counts_free);
	free(intervals->last.rows);
}
