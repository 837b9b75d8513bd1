/*
 * Tells a request that is slow from one whose events went missing.
 * docs/definitions.md has the rules.
 */
#pragma once

#include "analyze/track/block/entry.h"

#define COMPLETIONS_PER_TURNOVER 256
/* How many times the recent peak latency is suspect, where there are other signs of loss. */
#define SUSPECT_FACTOR 2

static inline void loss_learn_latency(struct tracked_device *device, const struct request *request)
{
	struct latency_history *history = &device->history;
	int64_t latency_ns = request_latency(request);

	if (latency_ns == TIME_ABSENT || request->op == OP_PASSTHROUGH)
		return;
	/* One false pairing must not make the next ones look plausible. */
	if (unlikely(device->losses.count) && history->peak_ns)
		latency_ns = MIN(latency_ns, SUSPECT_FACTOR * history->peak_ns);
	history->next_peak_ns = MAX(history->next_peak_ns, latency_ns);
	history->peak_ns = MAX(history->peak_ns, latency_ns);
	history->longest_ns = MAX(history->longest_ns, latency_ns);
	history->latest_start_ns = MAX(history->latest_start_ns, request->first_event_ns);
	history->latest_service_ns = request->service_ns;
	history->ops_completed |= 1u << request->op;
	if (++history->completions % COMPLETIONS_PER_TURNOVER == 0) {
		history->peak_ns = history->next_peak_ns;
		history->next_peak_ns = 0;
	}
}

/* The quick test: an entry this young is never stale. */
static inline bool loss_is_fresh(const struct tracker *tracker, const struct entry *entry)
{
	return entry_age(tracker, entry) <= entry_device(entry)->history.peak_ns;
}

/* With gaps in the sequence this often, the trace was filtered, not damaged. */
static inline bool loss_looks_filtered(const struct tracker *tracker)
{
	return tracker->gap_places > 2 + tracker->totals.events / 32;
}

/* Whether anything so far shows that events of this device have gone missing. */
static inline bool loss_is_evident(const struct tracker *tracker,
				   const struct tracked_device *device)
{
	return tracker->losses.count || device->losses.count || device->skipped_stages ||
	       (device->gaps.count && !loss_looks_filtered(tracker));
}

/* Whether its age is far beyond the device's recent latencies. */
bool loss_is_overdue(const struct tracker *tracker, const struct entry *entry);
/* Whether the event that names this entry, the oldest of its twins, is another request's. */
bool loss_is_stale(const struct tracker *tracker, const struct entry *entry);
/*
 * For an entry that is too old to be likely and too young to give up on. Returns a fresh twin to
 * take the event in its place, or itself. If it does get one later, the sum of their times is the
 * same.
 */
struct entry *loss_pass_over(const struct tracker *tracker, struct entry *entry);

/* For an event that does not name its exact range, a suspicion is enough to pass it over. */
static inline bool loss_rules_out(const struct tracker *tracker, const struct entry *entry)
{
	return !loss_is_fresh(tracker, entry) &&
	       (tracker_suspects_lost(tracker, &entry->request) || loss_is_stale(tracker, entry));
}

/* Ends it as lost, which is evidence against others of its time. */
void loss_give_up(struct tracker *tracker, struct entry *entry);
/*
 * Gives up on the device's oldest entries if they were only second Ds of requests that have ended.
 */
void loss_sweep_reissue(struct tracker *tracker, struct tracked_device *device);
