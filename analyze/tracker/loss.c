#include "analyze/tracker/loss.h"

#include <inttypes.h>

/* How many times the recent peak latency is "far beyond" it, without and with other signs of loss.
 */
#define FAR_FACTOR 10
#define SUSPECT_FACTOR 2
#define LEAST_OVERDUE_NS (20 * NS_PER_MS)
/* Until younger requests overtake it, a pause of the whole device or machine explains any age below
 * this. */
#define LEAST_OVERDUE_IN_PAUSE_NS NS_PER_S
/* An orphan shows up when recording resumes, which can be this long after it stopped. */
#define ORPHAN_REACH_NS (5 * NS_PER_S)
/* While only some CPUs are losing events, orphans keep coming, and the loss outlasts the latest. */
#define ORPHAN_WAKE_NS (250 * NS_PER_MS)
/* I/O from before the trace: at least this long to drain, and at most what the kernel's timeouts
 * allow. */
#define LEAST_DRAIN_NS (100 * NS_PER_MS)
#define LONGEST_DRAIN_NS (60 * NS_PER_S)
#define MOST_TWINS_COMPARED 64

static void log_window(struct loss_log *log, int64_t from_ns, int64_t to_ns)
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
	log->latest_ns = MAX(log->latest_ns, to_ns);
}

static bool log_overlaps(const struct loss_log *log, int64_t from_ns, int64_t to_ns)
{
	for (unsigned i = 0; i < log->count; i++)
		if (log->windows[i].from_ns <= to_ns && log->windows[i].to_ns >= from_ns)
			return true;
	return false;
}

static bool lost_events_between(const struct tracker *tracker, const struct tracked_device *device,
				int64_t from_ns, int64_t to_ns)
{
	return log_overlaps(&tracker->losses, from_ns, to_ns) ||
	       log_overlaps(&device->losses, from_ns, to_ns) ||
	       (!loss_looks_filtered(tracker) && log_overlaps(&device->gaps, from_ns, to_ns));
}

void loss_note_window(struct tracker *tracker, struct loss_log *log, int64_t from_ns)
{
	log_window(log, from_ns, tracker->now_ns);
}

static int64_t overdue_after(const struct tracked_device *device)
{
	if (!device->history.ops_completed)
		return LEAST_OVERDUE_IN_PAUSE_NS;
	return MAX(FAR_FACTOR * device->history.peak_ns, LEAST_OVERDUE_NS);
}

bool loss_is_overdue(const struct tracker *tracker, const struct entry *entry)
{
	return entry_age(tracker, entry) > overdue_after(entry_device(entry));
}

/* Whether events went missing just when this entry's next one was due. */
static bool was_due_during_loss(const struct tracker *tracker, const struct entry *entry)
{
	const struct tracked_device *device = entry_device(entry);
	int64_t last_ns = entry->request.last_event_ns;

	return lost_events_between(tracker, device, last_ns, last_ns + overdue_after(device));
}

static int64_t twin_age(const struct tracker *tracker, const struct list *link)
{
	return entry_age(tracker, entry_at_start(range_twin(link)));
}

/* A stall leaves an unbroken backlog of twins; a loss leaves old ones, a long gap, and then fresh
 * ones. */
static struct entry *fresh_twin_after_gap(const struct tracker *tracker, const struct entry *entry,
					  int64_t fresh_ns)
{
	const struct list *oldest = &entry->start.twins, *twin = oldest->previous;

	for (int i = 0; i < MOST_TWINS_COMPARED && twin != oldest; i++, twin = twin->previous) {
		if (twin_age(tracker, twin) > fresh_ns)
			return NULL;
		if (twin_age(tracker, twin->previous) - twin_age(tracker, twin) >
		    entry_age(tracker, entry) / 2)
			return entry_at_start(range_twin(twin));
	}
	return NULL;
}

struct entry *loss_pass_over(const struct tracker *tracker, struct entry *entry)
{
	const struct latency_history *history = &entry_device(entry)->history;
	struct entry *fresh = fresh_twin_after_gap(tracker, entry, history->peak_ns);
	bool overtaken = history->latest_start_ns > tracker->now_ns - entry_age(tracker, entry) / 2;

	if (!fresh)
		return entry;
	/* After a pause or a loss in which nothing completed, the twin must be due itself. */
	if (!overtaken && (!loss_is_overdue(tracker, entry) ||
			   (entry->request.stage == STAGE_IN_DEVICE &&
			    entry_age(tracker, fresh) < history->latest_service_ns / 2)))
		return entry;
	entry->was_passed_over = true;
	return fresh;
}

/* Merges and partial completions let a request of another length take the same event. */
static bool has_fresh_rival(const struct tracker *tracker, const struct entry *entry,
			    int64_t fresh_ns)
{
	const struct range_index *index = &entry_device(entry)->starts;
	uint32_t kinds = entry->start.kind;

	if (entry->request.stage == STAGE_WAITING)
		kinds |= kind_of(entry->request.op, STAGE_SUBMITTED);
	for (struct range_node *node = NULL;
	     (node = range_next_at(index, node, entry->start.sector, kinds));)
		if (twin_age(tracker, node->twins.previous) <= fresh_ns)
			return true;
	return false;
}

bool loss_is_stale(const struct tracker *tracker, const struct entry *entry)
{
	const struct tracked_device *device = entry_device(entry);
	const struct latency_history *history = &device->history;
	int64_t age_ns = entry_age(tracker, entry), overdue_ns = overdue_after(device);
	int64_t plausible_ns =
		history->ops_completed ? SUSPECT_FACTOR * history->peak_ns : overdue_ns;
	int64_t fresh_ns = MAX(plausible_ns, age_ns / FAR_FACTOR);

	if (age_ns <= plausible_ns)
		return false;
	if (was_due_during_loss(tracker, entry)) {
		/* The event's own request may have begun unseen, if events were missing of late. */
		if (age_ns > LEAST_OVERDUE_NS &&
		    lost_events_between(tracker, device, tracker->now_ns - age_ns / 2,
					tracker->now_ns))
			return true;
		if (twin_age(tracker, entry->start.twins.previous) <= fresh_ns)
			return true;
		return age_ns > overdue_ns &&
		       (entry->may_have_passed || has_fresh_rival(tracker, entry, fresh_ns));
	}
	if (age_ns <= overdue_ns)
		return false;
	/* Passthrough commands all look alike, and some rightly take seconds. */
	if (entry->request.op == OP_PASSTHROUGH && !loss_is_evident(tracker, device))
		return false;
	if (history->latest_start_ns <= entry->request.last_event_ns &&
	    age_ns <= LEAST_OVERDUE_IN_PAUSE_NS)
		return false;
	return entry->may_have_passed || fresh_twin_after_gap(tracker, entry, fresh_ns);
}

void loss_give_up(struct tracker *tracker, struct entry *entry)
{
	struct tracked_device *device = entry_device(entry);
	int64_t last_ns = entry->request.last_event_ns;

	device->gave_up_ns = tracker->now_ns;
	if (entry->may_be_reissue)
		device->reissued++;
	else
		log_window(&device->losses, last_ns,
			   MIN(last_ns + device->history.peak_ns, tracker->now_ns));
	entry_end(tracker, entry, OUTCOME_LOST);
}

bool tracker_suspects_lost(const struct tracker *tracker, const struct request *request)
{
	const struct entry *entry = container_of(request, struct entry, request);

	return loss_is_overdue(tracker, entry) &&
	       (entry->may_be_reissue || entry->was_passed_over ||
		was_due_during_loss(tracker, entry));
}

void loss_sweep_reissue(struct tracker *tracker, struct tracked_device *device)
{
	while (!list_is_empty(&device->by_age)) {
		struct entry *oldest = entry_by_age(device->by_age.next);

		if (!oldest->may_be_reissue || !loss_is_overdue(tracker, oldest) ||
		    entry_age(tracker, oldest) <= LEAST_OVERDUE_IN_PAUSE_NS)
			return;
		loss_give_up(tracker, oldest);
	}
}

static int64_t drained_by(const struct tracked_device *device)
{
	return MAX(LEAST_DRAIN_NS, SUSPECT_FACTOR * device->history.longest_ns);
}

bool loss_likely_predates_trace(const struct step *step)
{
	const struct latency_history *history = &step->device->history;

	return step->tracker->now_ns <=
	       (history->ops_completed ? SUSPECT_FACTOR * history->longest_ns : LONGEST_DRAIN_NS);
}

bool loss_may_predate_trace(const struct step *step)
{
	int64_t now_ns = step->tracker->now_ns;

	/* While nothing of its kind has got through, a backlog or a stall may hold older I/O. */
	if (!(step->device->history.ops_completed & 1u << step->op) && now_ns <= LONGEST_DRAIN_NS)
		return true;
	return now_ns <= drained_by(step->device);
}

static bool had_history(const struct device *device, enum orphan_kind kind)
{
	return device_saw(device, EVENT_QUEUE) ||
	       (kind == ORPHAN_OF_ISSUE && device_saw(device, EVENT_ISSUE));
}

void loss_count_orphan(const struct step *step, enum orphan_kind kind)
{
	struct tracked_device *device = step->device;

	if (!had_history(&device->device, kind) || loss_may_predate_trace(step)) {
		device->early_orphans[kind]++;
		return;
	}
	device->late_orphans[kind]++;
	device->last_orphan_ns = step->tracker->now_ns;
	/* One of our own making is no evidence, or a real slowdown would feed on itself. */
	if (device->gave_up_ns == step->tracker->now_ns)
		return;
	log_window(&device->losses, device->last_orphan_ns - ORPHAN_REACH_NS,
		   device->last_orphan_ns + ORPHAN_WAKE_NS);
}

void loss_count_skipped_stage(const struct step *step)
{
	/* At the start the event may be that of an older twin. */
	step->device->skipped_stages += !loss_may_predate_trace(step);
}

static void settle_orphans(struct tracked_device *device)
{
	struct device_tally *tally = &device->device.tally;
	/* Latencies seen later can show that old I/O had every right to take that long. */
	bool all_early = device->last_orphan_ns <= drained_by(device);

	for (int kind = 0; kind < ORPHAN_KINDS; kind++) {
		if (!had_history(&device->device, kind))
			continue;
		tally->orphans += device->early_orphans[kind] + device->late_orphans[kind];
		tally->orphans_at_start +=
			device->early_orphans[kind] + (all_early ? device->late_orphans[kind] : 0);
	}
}

static void warn_of_device(struct warnings *warnings, const struct tracked_device *device,
			   size_t cap)
{
	const struct device_tally *tally = &device->device.tally;
	uint64_t orphans = tally->orphans - tally->orphans_at_start,
		 lost = tally->lost - tally->pushed_out - device->reissued;

	if (orphans || lost || device->skipped_stages)
		warnings_add(warnings, "event-loss",
			     "events of %s are missing (requests that never ended: %" PRIu64
			     ", that skipped a stage: %" PRIu64 "; events with no request: %" PRIu64
			     "), so its counts are low; "
			     "capture with larger buffers (-b) or onto a faster disk",
			     device_title(&device->device), lost, device->skipped_stages, orphans);
	if (tally->pushed_out)
		warnings_add(warnings, "too-many-in-flight",
			     "more than %zu requests were in flight, so the oldest %" PRIu64
			     " of %s count as lost; "
			     "check that the capture includes completions",
			     cap, tally->pushed_out, device_title(&device->device));
}

void loss_conclude(struct tracker *tracker)
{
	const struct trace_totals *totals = &tracker->totals;
	struct warnings *warnings = tracker->options.warnings;

	if (totals->loss_marks)
		warnings_add(warnings, "event-loss",
			     "the capture says that it lost %s%s events, in %" PRIu64 " place%s; "
			     "capture with larger buffers (-b) or onto a faster disk",
			     totals->events_lost ? "at least " : "",
			     totals->events_lost ? format_count(totals->events_lost).text : "some",
			     totals->loss_marks, totals->loss_marks == 1 ? "" : "s");
	if (totals->sequence_gaps)
		warnings_add(warnings, "event-loss",
			     "the sequence numbers skip %s events: the capture dropped them, or "
			     "this is a filtered dump, "
			     "which has lost nothing that it did not mean to",
			     format_count(totals->sequence_gaps).text);
	for (size_t i = 0; i < tracker->roster.device_count; i++) {
		settle_orphans(tracker->roster.devices[i]);
		warn_of_device(warnings, tracker->roster.devices[i], tracker->options.cap);
	}
}
