/*
 * Notes where events went missing, and tells a request that is slow from one that lost its events.
 * docs/definitions.md has the rules.
 */
#include "analyze/track/block/match.h"
#include "base/array.h"

#define MAX_CPUS 8192 /* the kernel's own limit */
/* With no other sign of loss, I/O is overdue at this many times the recent peak latency. */
#define FAR_FACTOR 10
#define MIN_OVERDUE_NS (20 * NS_PER_MS)
/*
 * A pause of the whole device or machine explains any age below this, unless younger requests have
 * completed meanwhile.
 */
#define MIN_OVERDUE_IN_PAUSE_NS NS_PER_S
#define MAX_SAME_RANGE_COMPARED 64

/* When the log is full, the nearest window grows to take the new one in. */
void loss_log_add(struct loss_log *log, int64_t from_ns, int64_t to_ns)
{
	struct loss_window *nearest = NULL;
	int64_t nearest_gap_ns = INT64_MAX;

	for (struct loss_window *window = log->windows; window < log->windows + log->count;
	     window++) {
		int64_t gap_ns = MAX(window->from_ns - to_ns, from_ns - window->to_ns);

		if (gap_ns < nearest_gap_ns) {
			nearest = window;
			nearest_gap_ns = gap_ns;
		}
	}
	if (nearest && (nearest_gap_ns <= 0 || log->count == ARRAY_SIZE(log->windows)))
		*nearest = (struct loss_window){ MIN(nearest->from_ns, from_ns),
						 MAX(nearest->to_ns, to_ns) };
	else
		log->windows[log->count++] = (struct loss_window){ from_ns, to_ns };
}

static bool loss_log_overlaps(const struct loss_log *log, int64_t from_ns, int64_t to_ns)
{
	for (unsigned i = 0; i < log->count; i++)
		if (log->windows[i].from_ns <= to_ns && log->windows[i].to_ns >= from_ns)
			return true;
	return false;
}

/*
 * blkparse prints a remap under its target, which need not be the traced device whose sequence
 * number it took. Such a number is set aside, and excuses a later gap on that CPU.
 */
static bool has_foreign_sequence(const struct event *event)
{
	return event->kind == EVENT_REMAP && event->flags & EVENT_FS_UNKNOWN;
}

static void count_gap(struct block_tracker *tracker, struct block_device *device,
		      const struct event *event)
{
	const struct cpu_position *position = &device->cpus[event->cpu];
	uint32_t missing = event->sequence - position->next_sequence;
	uint32_t excused = MIN(missing, tracker->foreign_sequences[event->cpu]);

	/* A number that steps back begins another capture, or is a duplicate. */
	if (!position->next_sequence || missing > INT32_MAX ||
	    event->flags & EVENT_SEQUENCE_MADE_UP)
		return;
	tracker->foreign_sequences[event->cpu] -= excused;
	if (missing == excused)
		return;
	tracker->sequence_gaps += missing - excused;
	tracker->gap_places++;
	if (!loss_looks_filtered(tracker))
		loss_log_add(&device->gaps, position->time_ns, tracker->now_ns);
}

void sequence_resume(struct block_tracker *tracker, struct block_device *device,
		     const struct event *event)
{
	if (event->cpu >= MAX_CPUS)
		return;
	if (array_reserve(device->cpus, device->cpu_capacity, event->cpu + 1) ||
	    array_reserve(tracker->foreign_sequences, tracker->foreign_capacity, event->cpu + 1)) {
		dispatcher_check(tracker->dispatcher, -ENOMEM);
		return;
	}
	if (has_foreign_sequence(event)) {
		tracker->foreign_sequences[event->cpu]++;
		return;
	}
	count_gap(tracker, device, event);
	device->cpus[event->cpu] = (struct cpu_position){ event->sequence + 1, tracker->now_ns };
}

void sequence_note_loss_mark(struct block_tracker *tracker, const struct event *event,
			     int64_t time_ns)
{
	const struct dispatcher_options *options = &tracker->dispatcher->options;
	int64_t previous_ns = 0;

	for (size_t i = 0; i < tracker->device_count; i++) {
		const struct block_device *device = tracker->devices[i];

		if (event->cpu < device->cpu_capacity)
			previous_ns = MAX(previous_ns, device->cpus[event->cpu].time_ns);
	}
	dispatcher_sync(tracker->dispatcher);
	tracker->dispatcher->totals.loss_marks++;
	tracker->dispatcher->totals.events_lost += event->lost.count;
	loss_log_add(&tracker->losses, previous_ns, time_ns);
	if (options->events_lost)
		dispatcher_check(tracker->dispatcher,
				 options->events_lost(options->arg, previous_ns, time_ns));
}

static bool lost_events_between(const struct block_tracker *tracker,
				const struct block_device *device, int64_t from_ns, int64_t to_ns)
{
	return loss_log_overlaps(&tracker->losses, from_ns, to_ns) ||
	       loss_log_overlaps(&device->losses, from_ns, to_ns) ||
	       (!loss_looks_filtered(tracker) && loss_log_overlaps(&device->gaps, from_ns, to_ns));
}

int64_t loss_overdue_after(const struct block_device *device)
{
	if (!device->history.ops_completed)
		return MIN_OVERDUE_IN_PAUSE_NS;
	return MAX(FAR_FACTOR * device->history.peak_ns, MIN_OVERDUE_NS);
}

bool loss_is_overdue(const struct block_tracker *tracker, const struct inflight_io *io)
{
	return io_age(tracker, io) > loss_overdue_after(io->device);
}

/* Returns whether events went missing just when this I/O's next event was due. */
static bool was_due_during_loss(const struct block_tracker *tracker, const struct inflight_io *io)
{
	const struct block_device *device = io->device;
	int64_t last_ns = io->request.last_event_ns;

	return lost_events_between(tracker, device, last_ns, last_ns + loss_overdue_after(device));
}

static int64_t age_in_range(const struct block_tracker *tracker, const struct list *link)
{
	return io_age(tracker, io_in_range(link));
}

/*
 * A stall leaves an unbroken backlog of requests for one range. A loss leaves old ones, a long gap
 * and then fresh ones; this returns the first after the gap.
 */
static struct inflight_io *first_after_gap(const struct block_tracker *tracker,
					   const struct inflight_io *io, int64_t fresh_ns)
{
	const struct list *oldest = &io->start.same_range, *peer = oldest->previous;

	for (int i = 0; i < MAX_SAME_RANGE_COMPARED && peer != oldest; i++, peer = peer->previous) {
		if (age_in_range(tracker, peer) > fresh_ns)
			return NULL;
		if (age_in_range(tracker, peer->previous) - age_in_range(tracker, peer) >
		    io_age(tracker, io) / 2)
			return io_in_range(peer);
	}
	return NULL;
}

struct inflight_io *loss_pass_over(const struct block_tracker *tracker, struct inflight_io *io)
{
	const struct latency_history *history = &io->device->history;
	struct inflight_io *fresh = first_after_gap(tracker, io, history->peak_ns);
	bool overtaken = history->latest_start_ns > tracker->now_ns - io_age(tracker, io) / 2;

	if (!fresh)
		return io;
	/*
	 * After a gap with no completions, choose the newer request only if it is old enough to
	 * have finished.
	 */
	if (!overtaken && (!loss_is_overdue(tracker, io) ||
			   (io->request.stage == STAGE_IN_DEVICE &&
			    io_age(tracker, fresh) < history->latest_service_ns / 2)))
		return io;
	io->was_passed_over = true;
	return fresh;
}

/* Merges and partial completions let a request of another length take the same event. */
static bool has_fresh_overlap(const struct block_tracker *tracker, const struct inflight_io *io,
			      int64_t fresh_ns)
{
	const struct range_index *index = &io->device->starts;
	uint32_t kinds = io->start.kind;

	if (io->request.stage == STAGE_WAITING)
		kinds |= kind_of(io->request.op, STAGE_SUBMITTED);
	for (struct range_node *node = NULL;
	     (node = range_next_at(index, node, io->start.sector, kinds));)
		if (age_in_range(tracker, node->same_range.previous) <= fresh_ns)
			return true;
	return false;
}

bool loss_is_stale(const struct block_tracker *tracker, const struct inflight_io *io)
{
	const struct block_device *device = io->device;
	const struct latency_history *history = &device->history;
	int64_t age_ns = io_age(tracker, io), overdue_ns = loss_overdue_after(device);
	int64_t plausible_ns =
		history->ops_completed ? SUSPECT_FACTOR * history->peak_ns : overdue_ns;
	int64_t fresh_ns = MAX(plausible_ns, age_ns / FAR_FACTOR);

	if (age_ns <= plausible_ns)
		return false;
	if (was_due_during_loss(tracker, io)) {
		/* If events were lost recently, the event's own request may have begun unseen. */
		if (age_ns > MIN_OVERDUE_NS &&
		    lost_events_between(tracker, device, tracker->now_ns - age_ns / 2,
					tracker->now_ns))
			return true;
		if (age_in_range(tracker, io->start.same_range.previous) <= fresh_ns)
			return true;
		return age_ns > overdue_ns &&
		       (io->may_be_reordered || has_fresh_overlap(tracker, io, fresh_ns));
	}
	if (age_ns <= overdue_ns)
		return false;
	/* Passthrough commands all look alike, and some rightly take seconds. */
	if (io->request.op == OP_PASSTHROUGH && !loss_is_evident(tracker, device))
		return false;
	if (history->latest_start_ns <= io->request.last_event_ns &&
	    age_ns <= MIN_OVERDUE_IN_PAUSE_NS)
		return false;
	return io->may_be_reordered || first_after_gap(tracker, io, fresh_ns);
}

void loss_give_up(struct block_tracker *tracker, struct inflight_io *io)
{
	struct block_device *device = io->device;
	int64_t last_ns = io->request.last_event_ns;

	device->gave_up_ns = tracker->now_ns;
	if (io->may_be_reissue)
		device->reissued++;
	else
		loss_log_add(&device->losses, last_ns,
			     MIN(last_ns + device->history.peak_ns, tracker->now_ns));
	io_end(tracker, io, OUTCOME_LOST);
}

bool loss_is_suspected(const struct block_tracker *tracker, const struct inflight_io *io)
{
	return loss_is_overdue(tracker, io) &&
	       (io->may_be_reissue || io->was_passed_over || was_due_during_loss(tracker, io));
}

void loss_sweep_reissue(struct block_tracker *tracker, struct block_device *device)
{
	while (!list_is_empty(&device->by_age)) {
		struct inflight_io *oldest = io_by_age(device->by_age.next);

		if (!oldest->may_be_reissue || !loss_is_overdue(tracker, oldest) ||
		    io_age(tracker, oldest) <= MIN_OVERDUE_IN_PAUSE_NS)
			return;
		loss_give_up(tracker, oldest);
	}
}
