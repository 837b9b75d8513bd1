#include "analyze/views/iostat/intervals.h"

#include <stdlib.h>

#include "analyze/stats/histogram.h"
#include "analyze/views/iostat/busy.h"
#include "base/array.h"
#include "base/index_array.h"
#include "base/units.h"
#include "base/util.h"

/* One damaged timestamp must not fill a disk with idle rows. */
#define MAX_IDLE_INTERVALS 1000000

/* A disk or a partition. */
struct subject {
	struct interval_row row;
	struct busy_time busy;
	struct histogram totals;
};

struct intervals {
	struct analysis *analysis;
	struct interval_options options;
	struct index_array subjects; /* by device index */
	const struct interval_row **rows;
	size_t row_count;
	size_t row_capacity;
	bool rows_sorted;
	enum {
		BEFORE_TRACE,
		COUNTING,
		PAST_WINDOW
	} phase;
	int64_t start_ns; /* of the open interval */
	int64_t end_ns;
	int64_t alarm_ns;
	bool delivered_any;
};

static struct subject *subject_of(struct intervals *intervals, const struct device *disk,
				  const struct device *device)
{
	struct subject *subject =
		index_array_get(&intervals->subjects, device->index, sizeof(*subject));

	if (!subject || likely(subject->row.device))
		return subject;
	if (array_reserve(intervals->rows, intervals->row_capacity, intervals->row_count + 1))
		return NULL;
	subject->row.device = device;
	subject->row.disk = disk;
	intervals->rows[intervals->row_count++] = &subject->row;
	intervals->rows_sorted = false;
	return subject;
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

static int count_completion(struct subject *subject, const struct request *request)
{
	struct activity *activity = &subject->row.latest;
	struct op_activity *op = &activity->ops[request->op];

	op->requests++;
	op->merges += request_merges(request);
	op->sectors += request->sectors_done;
	op->own_sectors += request->origin.upper_id ? 0 : request->sectors_done;
	mean_time_add(&op->wait, wait_of(request));
	if (request->op == OP_FLUSH)
		return 0;
	mean_time_add(&activity->queue, request->queue_ns);
	mean_time_add(&activity->service, request->service_ns);
	return histogram_add(&subject->totals, request->total_ns);
}

static int count_in(struct intervals *intervals, const struct device *device,
		    const struct request *request, int64_t until_ns, bool completed)
{
	struct subject *subject = subject_of(intervals, request->device, device);
	int64_t from_ns = MAX(request_accounted_from(request), intervals->start_ns);

	if (!subject)
		return -ENOMEM;
	if (from_ns < until_ns) {
		subject->row.latest.weighted_ns += until_ns - from_ns;
		if (busy_time_add(&subject->busy, request->device, from_ns, until_ns))
			return -ENOMEM;
	}
	subject->row.latest.in_flight += !completed;
	return completed ? count_completion(subject, request) : 0;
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
	const struct filter *filter = &intervals->analysis->filter;
	int result;

	if (request->op == OP_PASSTHROUGH || (!completed && !is_accounted(request)))
		return 0;
	if (filter->narrows && !filter_selects_io(filter, request->device, &request->origin,
						  request->process, request->op))
		return 0;
	result = count_in(intervals, request->device, request, until_ns, completed);
	if (!result && intervals->options.partitions && request->origin.partition)
		result = count_in(intervals, request->origin.partition, request, until_ns,
				  completed);
	return result;
}

static int request_ended(void *arg, const struct request *request)
{
	struct intervals *intervals = arg;

	if (intervals->phase != COUNTING || request->outcome == OUTCOME_LOST ||
	    request->ended_ns < intervals->start_ns)
		return 0;
	return count_request(intervals, request, request->ended_ns,
			     request->outcome == OUTCOME_COMPLETED);
}

static int count_in_flight(struct intervals *intervals, const struct device *device)
{
	int result = subject_of(intervals, device, device) ? 0 : -ENOMEM;

	for (const struct request *request = tracker_oldest(device); request && !result;
	     request = tracker_next_oldest(request))
		if (!tracker_suspects_lost(intervals->analysis->tracker, request))
			result = count_request(intervals, request, intervals->end_ns, false);
	return result;
}

static uint64_t row_order(const void *address)
{
	const struct interval_row *row = *(const struct interval_row *const *)address;

	return (uint64_t)row->disk->number << 32 |
	       (row->device == row->disk ? 0 : row->device->number);
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(row_order(a), row_order(b));
}

static struct subject *subject_at(const struct intervals *intervals, size_t row)
{
	return index_array_find(&intervals->subjects, intervals->rows[row]->device->index);
}

static void settle(struct subject *subject, int64_t length_ns, int64_t elapsed_ns)
{
	struct interval_row *row = &subject->row;

	row->latest.length_ns = length_ns;
	row->latest.busy_ns = busy_time_take(&subject->busy);
	row->p99_ns = histogram_percentile(&subject->totals, 99);
	activity_add(&row->so_far, &row->latest);
	row->so_far.length_ns = elapsed_ns;
	row->so_far.in_flight = row->latest.in_flight;
}

static void start_afresh(struct subject *subject)
{
	subject->row.latest = (struct activity){ 0 };
	if (subject->totals.count)
		histogram_reset(&subject->totals);
}

/*
 * The first device to show itself was idle until then, and no row stands in the way of saying so.
 */
static int deliver_idle_lead(struct intervals *intervals)
{
	int64_t length_ns = intervals->options.length_ns;
	int64_t first_ns = intervals->analysis->filter.start_ns;
	struct interval_row idle = { intervals->rows[0]->device, intervals->rows[0]->disk,
				     .latest.length_ns = length_ns, .p99_ns = TIME_ABSENT };
	struct interval interval = { first_ns, 0, &(const struct interval_row *){ &idle }, 1 };
	int result = 0;

	if ((intervals->start_ns - first_ns) / length_ns > MAX_IDLE_INTERVALS)
		return 0;
	for (; interval.start_ns < intervals->start_ns && !result; interval.start_ns += length_ns) {
		interval.end_ns = interval.start_ns + length_ns;
		idle.so_far.length_ns += length_ns;
		result = intervals->options.deliver(intervals->options.arg, &interval);
	}
	return result;
}

static int deliver(struct intervals *intervals)
{
	struct interval interval = { intervals->start_ns, intervals->end_ns, intervals->rows,
				     intervals->row_count };
	int result = 0;

	if (!intervals->rows_sorted)
		qsort(intervals->rows, intervals->row_count, sizeof(void *), compare_rows);
	intervals->rows_sorted = true;
	if (!intervals->delivered_any)
		result = deliver_idle_lead(intervals);
	intervals->delivered_any = true;
	for (size_t i = 0; i < intervals->row_count; i++)
		settle(subject_at(intervals, i), interval.end_ns - interval.start_ns,
		       interval.end_ns - intervals->analysis->filter.start_ns);
	if (!result)
		result = intervals->options.deliver(intervals->options.arg, &interval);
	for (size_t i = 0; i < intervals->row_count; i++)
		start_afresh(subject_at(intervals, i));
	return result;
}

static int close_interval(struct intervals *intervals)
{
	const struct analysis *analysis = intervals->analysis;
	int result = 0;

	for (size_t i = 0; i < tracker_device_count(analysis->tracker) && !result; i++) {
		const struct device *device = tracker_device(analysis->tracker, i);

		if (device_is_traced(device) && filter_selects_device(&analysis->filter, device))
			result = count_in_flight(intervals, device);
	}
	return result || !intervals->row_count ? result : deliver(intervals);
}

static void open_interval(struct intervals *intervals, int64_t start_ns)
{
	int64_t left_ns = intervals->analysis->filter.end_ns - start_ns;

	intervals->phase = left_ns > 0 ? COUNTING : PAST_WINDOW;
	intervals->start_ns = start_ns;
	intervals->end_ns = start_ns + MIN(intervals->options.length_ns, left_ns);
	intervals->alarm_ns =
		left_ns > 0 && intervals->end_ns < INT64_MAX ? intervals->end_ns + 1 : INT64_MAX;
}

/* Where the next interval starts: at the end of this one, unless an absurd silence follows. */
static int64_t next_start(struct intervals *intervals, int64_t now_ns)
{
	int64_t until_ns = MIN(now_ns - 1, intervals->analysis->filter.end_ns);
	int64_t idle = (until_ns - intervals->end_ns) / intervals->options.length_ns;

	if (idle <= MAX_IDLE_INTERVALS)
		return intervals->end_ns;
	warnings_add(&intervals->analysis->warnings, "intervals-skipped",
		     "the %s intervals without an event after %s are left out; "
		     "use a longer --interval to see them",
		     format_count(idle).text, format_duration(intervals->end_ns).text);
	return intervals->end_ns + idle * intervals->options.length_ns;
}

static int on_alarm(void *arg, int64_t now_ns)
{
	struct intervals *intervals = arg;
	int result = 0;

	if (intervals->phase == BEFORE_TRACE)
		open_interval(intervals, intervals->analysis->filter.start_ns);
	while (intervals->phase == COUNTING && intervals->end_ns < now_ns && !result) {
		result = close_interval(intervals);
		open_interval(intervals, next_start(intervals, now_ns));
	}
	return result;
}

struct intervals *intervals_create(struct analysis *analysis,
				   const struct interval_options *options)
{
	struct intervals *intervals = calloc(1, sizeof(*intervals));
	struct tracker_listener listener = {
		.arg = intervals,
		.request_ended = request_ended,
		.alarm = on_alarm,
	};

	if (!intervals)
		return NULL;
	intervals->analysis = analysis;
	intervals->options = *options;
	listener.alarm_ns = &intervals->alarm_ns;
	if (tracker_listen(analysis->tracker, &listener)) {
		free(intervals);
		return NULL;
	}
	return intervals;
}

int intervals_finish(struct intervals *intervals)
{
	int64_t duration_ns = tracker_totals(intervals->analysis->tracker)->duration_ns;

	if (intervals->phase != COUNTING || duration_ns < intervals->start_ns)
		return 0;
	intervals->end_ns = MIN(intervals->end_ns, duration_ns);
	return close_interval(intervals);
}

static void release_subject(void *record)
{
	struct subject *subject = record;

	busy_time_free(&subject->busy);
	histogram_free(&subject->totals);
}

void intervals_free(struct intervals *intervals)
{
	if (!intervals)
		return;
	index_array_free(&intervals->subjects, release_subject);
	free(intervals->rows);
	free(intervals);
}
