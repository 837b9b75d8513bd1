/*
 * How the block tracker finds the I/O that an event is about. Events carry no identity, only a
 * range and an operation, and some of them are missing or out of order.
 */
#pragma once

#include "analyze/track/block/state.h"

/* loss.c */

/* Returns whether the I/O would be judged lost if the trace ended now. */
bool loss_is_suspected(const struct block_tracker *tracker, const struct inflight_io *io);
void loss_log_add(struct loss_log *log, int64_t from_ns, int64_t to_ns);

#define COMPLETIONS_PER_TURNOVER 256
/* Where there are other signs of loss, an age of this many times the recent peak is suspect. */
#define SUSPECT_FACTOR 2

static inline void loss_learn_latency(struct block_device *device, const struct request *request)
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
	history->max_ns = MAX(history->max_ns, latency_ns);
	history->latest_start_ns = MAX(history->latest_start_ns, request->first_event_ns);
	history->latest_service_ns = request->service_ns;
	history->ops_completed |= 1u << request->op;
	if (++history->completions % COMPLETIONS_PER_TURNOVER == 0) {
		history->peak_ns = history->next_peak_ns;
		history->next_peak_ns = 0;
	}
}

/* This is the quick test: I/O this young is never stale. */
static inline bool loss_is_fresh(const struct block_tracker *tracker, const struct inflight_io *io)
{
	return io_age(tracker, io) <= io->device->history.peak_ns;
}

/* A trace with gaps in its sequence this often was filtered, not damaged. */
static inline bool loss_looks_filtered(const struct block_tracker *tracker)
{
	return tracker->gap_places > 2 + tracker->events / 32;
}

/* Returns whether anything so far shows that events of this device have gone missing. */
static inline bool loss_is_evident(const struct block_tracker *tracker,
				   const struct block_device *device)
{
	return tracker->losses.count || device->losses.count || device->skipped_stages ||
	       (device->gaps.count && !loss_looks_filtered(tracker));
}

int64_t loss_overdue_after(const struct block_device *device);
/* Returns whether the I/O has waited far longer than the device's recent latencies. */
bool loss_is_overdue(const struct block_tracker *tracker, const struct inflight_io *io);
/* Returns whether an event for the I/O's range more likely belongs to a newer request. */
bool loss_is_stale(const struct block_tracker *tracker, const struct inflight_io *io);
/*
 * This is for I/O that is too old to be the likely match but too young to give up on. It returns a
 * fresh I/O of the same range to take the event, or else the I/O itself. If the older one gets an
 * event later, the sum of their times is the same either way.
 */
struct inflight_io *loss_pass_over(const struct block_tracker *tracker, struct inflight_io *io);

/* An event that does not name the exact range passes over any I/O that is suspected lost. */
static inline bool loss_rules_out(const struct block_tracker *tracker, const struct inflight_io *io)
{
	return !loss_is_fresh(tracker, io) &&
	       (loss_is_suspected(tracker, io) || loss_is_stale(tracker, io));
}

/* Ends the I/O as lost, which makes it likelier that others of its time are lost too. */
void loss_give_up(struct block_tracker *tracker, struct inflight_io *io);
/* Gives up on the device's oldest I/O if it was only the second D of a finished request. */
void loss_sweep_reissue(struct block_tracker *tracker, struct block_device *device);

void sequence_resume(struct block_tracker *tracker, struct block_device *device,
		     const struct event *event);
void sequence_note_loss_mark(struct block_tracker *tracker, const struct event *event,
			     int64_t time_ns);

static inline void sequence_check(struct block_tracker *tracker, struct block_device *device,
				  const struct event *event)
{
	if (likely(event->cpu < device->cpu_capacity &&
		   device->cpus[event->cpu].next_sequence == event->sequence))
		device->cpus[event->cpu] =
			(struct cpu_position){ event->sequence + 1, tracker->now_ns };
	else
		sequence_resume(tracker, device, event);
}

/* orphans.c */

/* Returns whether an event that matches nothing may belong to I/O older than the trace. */
bool orphan_may_predate_trace(const struct block_event *event);
/* This is the same test, without the margin for a latency longer than any seen so far. */
bool orphan_likely_predates_trace(const struct block_event *event);
void orphan_count(const struct block_event *event, enum orphan_kind kind);
/* Counts a request whose G or D was not recorded, although the device's other requests had one. */
void orphan_count_skipped_stage(const struct block_event *event);

/* Settles the orphan counts and adds all the warnings about loss. */
void orphans_conclude(struct block_tracker *tracker);

#define MAX_SKEW_NS (10 * NS_PER_MS)

/*
 * Returns whether a C that may be of I/O older than the trace is more likely that of a waiting
 * request, stamped before its D by another CPU's clock.
 */
bool skew_explains_completion(const struct block_event *event);
/* Remembers an event whose predecessor is missing, in case clock skew delivers that later. */
void skew_note_early(const struct block_event *event);
/* Returns whether this G, I or D came after a later event of its request, and counts it if so. */
bool skew_came_late(const struct block_event *event);
bool skew_follows_early(const struct block_event *event);

/* Returns whether the events that should follow this Q, G or R may have come already. */
static inline bool skew_may_be_reordered(const struct block_event *event)
{
	return unlikely(event->tracker->now_ns < event->device->early_until_ns) &&
	       skew_follows_early(event);
}

/* match.c */

/* A search that no index serves looks at only this many I/Os, which keeps time linear. */
#define MAX_SCANNED 256

struct inflight_io *match_past_stale(const struct block_event *event, enum stage stage);

/* Returns the oldest I/O in `stage` with exactly the event's range. Stale ones end as lost. */
static inline struct inflight_io *match_exact(const struct block_event *event, enum stage stage)
{
	struct inflight_io *io = io_at_start(range_find(&event->device->starts, event->sector,
							event->sectors, kind_of(event->op, stage)));

	if (!io || likely(loss_is_fresh(event->tracker, io)))
		return io;
	return match_past_stale(event, stage);
}

/*
 * This is the fast path of a plain request. It returns what match_exact() would if that is recent
 * and has its hash chain to itself, and otherwise NULL.
 */
static inline __attribute__((always_inline)) struct inflight_io *
match_plain(const struct block_event *event, enum stage stage)
{
	struct range_node *node = *range_chain(&event->device->starts, event->sector);
	struct inflight_io *io = io_at_start(node);

	if (unlikely(!node || node->sector != event->sector || node->sectors != event->sectors ||
		     node->next_in_chain || !list_is_empty(&node->same_range) ||
		     io->request.op != event->op || io->request.stage != stage ||
		     !loss_is_fresh(event->tracker, io)))
		return NULL;
	return io;
}

/* Returns an I/O in `stage` that starts at the event's sector, of any length but 0. */
struct inflight_io *match_start(const struct block_event *event, enum stage stage);
/* This does the same at any sector, and in any of `kinds`. */
struct inflight_io *match_at(const struct block_event *event, uint64_t sector, uint32_t kinds);
/* Returns the waiting request that ends at `sector`: the newest, as the kernel would choose. */
struct inflight_io *match_end(const struct block_event *event, uint64_t sector);
/*
 * Returns a bio that holds `sector` and has no request yet. Only the oldest and the newest I/Os are
 * searched.
 */
struct inflight_io *match_containing(struct block_device *device, enum op op, uint64_t sector);
/* Returns the piece of this bio that starts at `sector`, if it has no request yet. */
struct inflight_io *match_piece(const struct block_tracker *tracker, const struct bio *bio,
				uint64_t sector);
/* Returns the empty flush that was queued with the event's sector, which dm sets to anything. */
struct inflight_io *match_empty_flush(const struct block_event *event);

/* This is the slow path of match_undispatched(). */
struct inflight_io *match_not_waiting(const struct block_event *event);

/*
 * Returns the request, not yet in the device, that an I, D, R or C names; or NULL if nothing of it
 * was seen. Where merges or splits left no event, it is joined or cut from what is waiting.
 */
static inline struct inflight_io *match_undispatched(const struct block_event *event)
{
	return match_exact(event, STAGE_WAITING) ?: match_not_waiting(event);
}

/* remap.c */

/* Handles a Q that comes from a device above. Returns NULL if it does not. */
struct inflight_io *remap_arrive(const struct block_event *event);
/*
 * Multipath's lower devices have no Q, so the A stands for it. Returns the bio that the event
 * names, or NULL. `same_bio` is for NVMe and md, which pass the bio itself down; dm passes a clone.
 */
struct inflight_io *remap_adopt(const struct block_event *event, bool same_bio);
/* This does the same for the bio that an X cuts. */
struct inflight_io *remap_adopt_longer(const struct block_event *event, uint32_t front_sectors);

/* Tells the bio above that this bio, which came from it, has ended. */
void remap_leave_upper(struct block_tracker *tracker, struct tracked_bio *bio);
void remap_stop_clock_below(struct block_tracker *tracker, struct tracked_bio *upper);

/* drivers.c */

/* A zone append names its zone's start until its place is known. Returns such I/O, or NULL. */
struct inflight_io *zone_match_append(const struct block_event *event, enum stage stage);
/* An emulated append gets its place before its G or M. Moves its bio there, or returns NULL. */
struct inflight_io *zone_place_append(const struct block_event *event);
/*
 * bcache's C names its backing disk, even for a cache hit. Returns the bio that such a C ends, and
 * sets `above` to the event as it should have been; or returns NULL.
 */
struct inflight_io *bcache_match(const struct block_event *event, struct block_event *above);
/* Returns the request that an empty C ends, if NVMe has taken its bios for another path. */
struct inflight_io *nvme_match_failover(const struct block_event *event);
/*
 * Request-based dm follows the C of a write's data with an empty one. Returns whether this is that
 * one, and not the last, which comes after the flush.
 */
bool dm_repeats_completion(const struct block_event *event, struct inflight_io *io);
/*
 * Before Linux 3.18 a flush has no C. Call this when I/O that has waited for a flush goes on, and
 * with INT64_MAX before the next flush begins.
 */
void old_flush_end(struct block_tracker *tracker, struct block_device *device,
		   int64_t awaited_since_ns);

/* untraced.c */

/* Returns the kinds of I/O whose completions the device seems not to trace. */
uint32_t untraced_find_kinds(const struct block_device *device);
bool untraced_includes(uint32_t kinds, const struct inflight_io *io);
/* At the end of the trace, ends all such I/O as lost, and warns of it. */
void untraced_conclude(struct block_tracker *tracker, struct block_device *device);
