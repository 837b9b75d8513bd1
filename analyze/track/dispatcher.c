#include <stdlib.h>

#include "analyze/track/tracker.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/events/side_event.h"

#define MAX_HEARTBEAT_NS (2 * NS_PER_S)

extern const struct tracker_ops block_tracker, wait_tracker;

/* An event goes to the first row that covers its kind. An event with no row is skipped. */
static const struct {
	uint8_t first_kind, last_kind;
	const struct tracker_ops *ops;
} rows[] = {
	{ EVENT_QUEUE, EVENT_LOST, &block_tracker },
	{ SIDE_START, SIDE_KIND_LIMIT - 1, &wait_tracker },
};

#define call_trackers(dispatcher, op, ...)                                                         \
	for (size_t row = 0; row < ARRAY_SIZE(rows); row++)                                        \
		if (rows[row].ops->op && (dispatcher)->trackers[row])                              \
	rows[row].ops->op((dispatcher)->trackers[row], ##__VA_ARGS__)

struct dispatcher *dispatcher_create(const struct dispatcher_options *options)
{
	struct dispatcher *dispatcher =
		calloc(1, sizeof(*dispatcher) + ARRAY_SIZE(rows) * sizeof(*dispatcher->trackers));
	bool failed;

	if (!dispatcher)
		return NULL;
	dispatcher->options = *options;
	if (!options->max_in_flight)
		dispatcher->options.max_in_flight = DEFAULT_MAX_IN_FLIGHT;
	dispatcher->totals.wall_zero_ns = TIME_ABSENT;
	publisher_init(&dispatcher->publisher);
	failed = registry_init(&dispatcher->registry);
	for (size_t row = 0; row < ARRAY_SIZE(rows) && !failed; row++) {
		if (!rows[row].ops->create)
			continue;
		dispatcher->trackers[row] = rows[row].ops->create(dispatcher);
		failed = !dispatcher->trackers[row];
	}
	if (!failed)
		return dispatcher;
	dispatcher_free(dispatcher);
	return NULL;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
	if (!dispatcher)
		return;
	publisher_free(&dispatcher->publisher);
	call_trackers(dispatcher, free);
	registry_free(&dispatcher->registry);
	free(dispatcher);
}

int dispatcher_add_view(struct dispatcher *dispatcher, const struct view_ops *ops, void *view)
{
	return publisher_add_view(&dispatcher->publisher, ops, view);
}

void dispatcher_let_views_lag(struct dispatcher *dispatcher, struct workers *workers)
{
	dispatcher_sync(dispatcher);
	dispatcher->views_may_lag = true;
	dispatcher->publisher.jobs.workers = workers;
}

void dispatcher_sync(struct dispatcher *dispatcher)
{
	publisher_flush(&dispatcher->publisher, NULL);
}

bool dispatcher_poll_idle(struct dispatcher *dispatcher)
{
	return jobs_poll_idle(&dispatcher->publisher.jobs);
}

static void place_wall_clock(struct dispatcher *dispatcher)
{
	uint64_t wall_zero_ns = dispatcher->totals.zero_ns + dispatcher->wall_less_trace_ns;

	if (dispatcher->has_clock_note && dispatcher->clock_started &&
	    wall_zero_ns < INT64_MAX - MAX_TRACE_NS)
		dispatcher->totals.wall_zero_ns = wall_zero_ns;
}

static void start_clock(struct dispatcher *dispatcher, uint64_t clock_ns)
{
	const struct dispatcher_options *options = &dispatcher->options;

	dispatcher_sync(dispatcher);
	dispatcher->clock_started = true;
	dispatcher->totals.zero_ns = clock_ns;
	place_wall_clock(dispatcher);
	if (options->clock_started)
		dispatcher_check(dispatcher, options->clock_started(options->arg));
}

/*
 * iocap repeats the clock note in a silent pipe, to show that time passes. A note that lies far
 * ahead is no such heartbeat: it comes from a dump, and is on another clock.
 */
static void take_clock_note(struct dispatcher *dispatcher, const struct event *note)
{
	uint64_t ahead_ns = note->time_ns - dispatcher->totals.zero_ns - dispatcher->now_ns;

	if (!dispatcher->has_clock_note) {
		dispatcher_sync(dispatcher);
		dispatcher->has_clock_note = true;
		dispatcher->wall_less_trace_ns = note->clock.wall_ns - note->time_ns;
		place_wall_clock(dispatcher);
	} else if (dispatcher->clock_started && ahead_ns <= MAX_HEARTBEAT_NS) {
		dispatcher_advance(dispatcher, note->time_ns);
	}
}

static void take_process_note(struct dispatcher *dispatcher, const struct event *note)
{
	const char *raw = (const char *)note->payload;
	char name[PROCESS_NAME_BYTES + 1];

	if (note->payload_bytes &&
	    text_sanitize(name, sizeof(name), raw, strnlen(raw, note->payload_bytes)))
		registry_add_process(dispatcher, note->pid, name);
}

static void dispatch(struct dispatcher *dispatcher, const struct event *event)
{
	/* The side stream moves the clock too, since a frozen file system has no block events. */
	if (event_starts_clock(event) || event_is_side(event)) {
		if (!dispatcher->clock_started)
			start_clock(dispatcher, event->time_ns);
		if (event->kind == EVENT_LOST)
			call_trackers(dispatcher, note_loss, event,
				      dispatcher_time_of(dispatcher, event->time_ns));
		dispatcher_advance(dispatcher, event->time_ns);
	} else if (event->kind == EVENT_CLOCK) {
		take_clock_note(dispatcher, event);
	} else if (event->kind == EVENT_PROCESS) {
		take_process_note(dispatcher, event);
	}
	for (size_t row = 0; row < ARRAY_SIZE(rows); row++) {
		if (event->kind >= rows[row].first_kind && event->kind <= rows[row].last_kind) {
			rows[row].ops->track(dispatcher, dispatcher->trackers[row], event);
			return;
		}
	}
}

static void publish_event(struct dispatcher *dispatcher, const struct event *event)
{
	struct tracked_event *copy =
		publisher_add(&dispatcher->publisher, RECORD_EVENT, dispatcher->now_ns,
			      sizeof(*copy) + event->payload_bytes);

	if (!copy)
		return;
	*copy = (struct tracked_event){ *event, dispatcher->event_request_id,
					dispatcher->event_depth };
	copy->event.payload = (const uint8_t *)(copy + 1);
	if (event->payload_bytes)
		memcpy(copy + 1, event->payload, event->payload_bytes);
}

int dispatcher_feed(struct dispatcher *dispatcher, const struct event *events, size_t count,
		    struct error *error)
{
	const struct publisher *publisher = &dispatcher->publisher;
	bool one_by_one = publisher_wants(publisher, RECORD_EVENT);

	for (const struct event *event = events; event < events + count && !publisher->failure;
	     event = dispatcher->event + 1) {
		dispatcher->event = event;
		dispatcher->run_end = one_by_one ? event + 1 : events + count;
		dispatcher->event_request_id = 0;
		dispatch(dispatcher, event);
		if (one_by_one)
			publish_event(dispatcher, event);
	}
	if (!dispatcher->views_may_lag)
		dispatcher_sync(dispatcher);
	if (dispatcher->error.message[0])
		*error = dispatcher->error;
	return publisher->failure;
}

int dispatcher_snapshot(struct dispatcher *dispatcher)
{
	struct snapshot snapshot = { dispatcher->now_ns };

	dispatcher_sync(dispatcher);
	if (dispatcher->publisher.failure)
		return dispatcher->publisher.failure;
	dispatcher->totals.duration_ns = dispatcher->now_ns;
	call_trackers(dispatcher, snapshot, &snapshot);
	publisher_flush(&dispatcher->publisher, &snapshot);
	return dispatcher->publisher.failure;
}

void dispatcher_wait_until(struct dispatcher *dispatcher, uint64_t clock_ns)
{
	call_trackers(dispatcher, wait_until, clock_ns);
}

int dispatcher_finish(struct dispatcher *dispatcher)
{
	dispatcher_sync(dispatcher);
	dispatcher->totals.duration_ns = dispatcher->now_ns;
	call_trackers(dispatcher, finish);
	dispatcher_sync(dispatcher);
	return dispatcher->publisher.failure;
}

const struct trace_totals *dispatcher_totals(const struct dispatcher *dispatcher)
{
	return &dispatcher->totals;
}

const struct trace_devices *dispatcher_devices(const struct dispatcher *dispatcher)
{
	return &dispatcher->registry.device_list;
}

const struct process *dispatcher_process(const struct dispatcher *dispatcher, size_t index)
{
	const struct registry *registry = &dispatcher->registry;

	return index < registry->process_count ? registry->processes[index] : NULL;
}
