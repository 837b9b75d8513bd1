/* The block tracker's state, which only the files of this folder see. */
#pragma once

#include "analyze/track/block/range_index.h"
#include "analyze/track/tracker.h"
#include "base/pool.h"
#include "base/units.h"

#define MD_MAJOR 9
#define STAGE_COUNT (STAGE_FLUSHING + 1)
/* No event takes more than this from a pool, so taking cannot fail. */
#define POOL_MARGIN 8

struct tracked_bio {
	struct bio bio;
	struct part first_part; /* only the further pieces of a split come from the pool */
	uint32_t open_parts;
	uint32_t references; /* one while it is open, and one for each bio or remap beneath it */
	struct tracked_bio *upper;
	uint64_t upper_sector;
	uint32_t open_below;
	uint32_t sectors_done_below;
	/* NVMe multipath and md's linear and raid0 pass the same bio down, and may get no C. */
	bool ends_upper;
	bool was_passed_down;
	int64_t below_since_ns;
};

/* A request in flight, or a bio or a remap that is not yet part of a request. */
struct inflight_io {
	struct range_node start; /* the range that its next event will name */
	struct list age;
	struct block_device *device;
	struct request request;
	struct range_node end; /* indexed while it waits, on a device that merges */
	struct list unplaced_link;
	struct list flush_link;
	struct part *last_part;
	/* These four are for a remap: the bio that it came from, if any, and as in struct bio. */
	struct tracked_bio *upper;
	uint64_t upper_sector;
	const struct device *top;
	uint64_t top_sector;
	uint64_t named_sector; /* as in its first event; an empty flush is indexed under 0 */
	int64_t service_so_far_ns;
	uint32_t submitter_cpu;
	uint32_t submitter_pid; /* the thread that ran its Q or X, which may not be its owner */
	bool is_remainder;      /* It was cut off by a split, and no event has named it since. */
	bool is_unplaced;       /* It merged into a request that has not been found yet. */
	bool has_unseen_part;   /* Some of it had no Q, so its earliest Q is not known. */
	bool may_be_reordered;  /* Clock skew may have put its later events before its Q. */
	bool may_be_reissue;    /* It may be a second D of a request that has completed. */
	bool was_passed_over;   /* A newer request for its range took an event that fitted both. */
	bool is_inserted;       /* It has had an I since it entered its stage. */
	bool was_remapped;      /* Some of it has gone to the device beneath. */
	bool had_repeat;        /* dm has repeated the C of its data. */
	bool uses_flush;        /* It is among the device's `flush_users`. */
};

struct cpu_position {
	uint32_t next_sequence; /* 0 before the CPU's first event */
	int64_t time_ns;
};

/* An event that matches nothing is an orphan only if the trace records the event that it lacks. */
enum orphan_kind {
	ORPHAN_OF_QUEUE,
	ORPHAN_OF_ISSUE,
	ORPHAN_KINDS
};

struct latency_history {
	int64_t peak_ns;         /* among the last few hundred requests */
	int64_t next_peak_ns;    /* among those since peak_ns was last replaced */
	int64_t max_ns;          /* in the whole trace */
	int64_t latest_start_ns; /* of the requests that have completed */
	int64_t latest_service_ns;
	uint32_t completions;
	uint32_t ops_completed; /* a bit for each enum op */
};

/* The times at which events are known or thought to have gone missing. */
struct loss_log {
	struct loss_window {
		int64_t from_ns, to_ns;
	} windows[32];
	unsigned count;
};

/* A D or C that came without the event that should precede it. */
struct early_event {
	uint64_t sector;
	uint32_t sectors;
	uint32_t cpu;
	int64_t until_ns; /* until when clock skew could still deliver the missing event */
	uint8_t kind;
};

struct block_device {
	struct device *shared; /* what views see; call dispatcher_sync() before changing it */
	struct depth depth;
	struct range_index starts;
	struct range_index ends;
	struct list by_age;
	size_t in_flight;
	bool indexes_ends;         /* This is set by the first back merge. */
	bool has_ambiguous_merges; /* Some M or F fitted more than one request. */
	bool has_fua;
	bool has_flush_completions;
	bool has_remapped; /* It was the source of an A. */
	bool is_nvme_path;
	bool may_have_origin; /* A Q may come from above, though no remap is pending here. */
	/* Each enum op that has had a bio's own C has a bit. OP_FLUSH stands for empty flushes. */
	uint32_t bio_ops_completed;
	const struct block_device *backing; /* if this is a bcache device */
	uint32_t merges_owed[OP_COUNT];     /* merges that were credited to the wrong request */
	int64_t last_flush_ns;              /* the C of the latest device flush */
	struct latency_history history;
	struct device_tally tally;
	struct cpu_position *cpus;
	size_t cpu_capacity;

	struct list unplaced_merges;
	struct list flush_users; /* I/O with a preflush or FUA, and the flushes themselves */
	struct list remaps;      /* those that await their Q, oldest first */
	size_t remap_count;

	struct loss_log losses;
	struct loss_log gaps; /* in the sequence numbers */
	uint64_t reissued;    /* requests counted as lost, though only an R is missing */
	uint64_t early_orphans[ORPHAN_KINDS], late_orphans[ORPHAN_KINDS];
	int64_t last_orphan_ns;
	int64_t gave_up_ns;      /* when a request was last judged lost */
	uint64_t skipped_stages; /* requests without a G or D, where the trace records those */
	struct early_event early_events[16];
	unsigned early_count;
	int64_t early_until_ns;
};

struct block_tracker {
	struct dispatcher *dispatcher;
	int64_t now_ns; /* a copy of the dispatcher's */
	uint64_t events, last_id;
	uint64_t matched_id;         /* the request that took the current event, or 0 */
	struct tracked_bio *merging; /* a bio that is not indexed, because its M or F is next */
	bool needs_upkeep;           /* A pool is low, or too much is in flight. */
	size_t max_in_flight;
	struct pool ios, bios, parts;
	struct block_device **devices; /* by device index */
	size_t device_count, device_capacity;
	/* These are copied, since an initializer compiles to `rep stos`, which starts slowly. */
	struct request blank_request;
	struct bio blank_bio;

	struct loss_log losses;
	uint64_t sequence_gaps, gap_places;
	uint32_t *foreign_sequences; /* by CPU; see has_foreign_sequence() */
	size_t foreign_capacity;

	/* These hold the latest snapshot. */
	struct device_snapshot *snapshot_devices;
	struct request *snapshot_requests;
	size_t snapshot_device_capacity, snapshot_request_capacity;
};

/* An event, with the device, range and operation that it is about. */
struct block_event {
	struct block_tracker *tracker;
	struct block_device *device;
	const struct event *raw;
	uint64_t sector;
	uint32_t sectors;
	enum op op;
};

/* Finds or adds a device. Returns NULL on failure. */
struct block_device *tracker_device(struct block_tracker *tracker, uint32_t number);

static inline void device_mark_seen(struct block_tracker *tracker, struct block_device *device,
				    enum event_kind kind)
{
	if (device_saw(device->shared, kind))
		return;
	dispatcher_sync(tracker->dispatcher);
	device->shared->seen_kinds |= 1u << kind;
}

/* This is for the one loop that can take more than POOL_MARGIN. Returns whether it may go on. */
static inline bool tracker_replenish(struct block_tracker *tracker)
{
	int result = pool_reserve(&tracker->ios, POOL_MARGIN)
			     ?: pool_reserve(&tracker->parts, POOL_MARGIN);

	dispatcher_check(tracker->dispatcher, result);
	return !result;
}

static inline void *tracker_take(struct block_tracker *tracker, struct pool *pool)
{
	if (unlikely(pool->spare <= POOL_MARGIN || pool_in_use(pool) >= tracker->max_in_flight))
		tracker->needs_upkeep = true;
	return pool_take(pool);
}

static inline void *publish(struct block_tracker *tracker, enum record_kind kind, size_t bytes)
{
	return publisher_add(&tracker->dispatcher->publisher, kind, tracker->now_ns, bytes);
}

static inline void publish_bio(struct block_tracker *tracker, enum record_kind kind,
			       const struct bio *bio)
{
	struct bio *copy = publish(tracker, kind, sizeof(*copy));

	if (copy)
		*copy = *bio;
}

static inline void publish_request(struct block_tracker *tracker, enum record_kind kind,
				   const struct request *request)
{
	struct request *copy = publish(tracker, kind, sizeof(*copy));

	if (copy) {
		*copy = *request;
		copy->parts = NULL;
	}
}

static inline void publish_link(struct block_tracker *tracker, enum record_kind kind, uint64_t id,
				uint64_t other_id)
{
	struct request_link *link = publish(tracker, kind, sizeof(*link));

	if (link)
		*link = (struct request_link){ id, other_id };
}

static inline struct tracked_bio *tracked_bio(const struct bio *bio)
{
	return container_of(bio, struct tracked_bio, bio);
}

/* Returns the bit under which the range index files I/O of this operation and stage. */
static inline uint32_t kind_of(enum op op, enum stage stage)
{
	return 1u << (op * STAGE_COUNT + stage);
}

static inline struct inflight_io *io_at_start(const struct range_node *node)
{
	return node ? container_of(node, struct inflight_io, start) : NULL;
}

/* `link` is a place in some I/O's start.same_range. */
static inline struct inflight_io *io_in_range(const struct list *link)
{
	return container_of(link, struct inflight_io, start.same_range);
}

static inline struct inflight_io *io_by_age(const struct list *link)
{
	return container_of(link, struct inflight_io, age);
}

/* Returns the time since the I/O's latest event. */
static inline int64_t io_age(const struct block_tracker *tracker, const struct inflight_io *io)
{
	return tracker->now_ns - io->request.last_event_ns;
}

static inline bool io_contains(const struct inflight_io *io, uint64_t sector)
{
	return sector - io->start.sector < io->start.sectors;
}

static inline void io_append_part(struct inflight_io *io, struct part *part)
{
	*(io->last_part ? &io->last_part->next : &io->request.parts) = part;
	io->last_part = part;
	io->request.bios++;
	part->next = NULL;
}

static inline void index_end(struct block_device *device, struct inflight_io *io)
{
	if (device->indexes_ends && io->request.stage == STAGE_WAITING && io->start.sectors)
		range_add(&device->ends, &io->end, io->start.sector + io->start.sectors, 0,
			  io->start.kind);
}

static inline void enter_stage(struct block_device *device, struct inflight_io *io,
			       enum stage stage)
{
	io->request.stage = stage;
	device->depth.queued += stage == STAGE_WAITING || stage == STAGE_FLUSHING;
	device->depth.in_device += stage == STAGE_IN_DEVICE;
	index_end(device, io);
}

static inline void leave_stage(struct block_device *device, struct inflight_io *io)
{
	enum stage stage = io->request.stage;

	device->depth.queued -= stage == STAGE_WAITING || stage == STAGE_FLUSHING;
	device->depth.in_device -= stage == STAGE_IN_DEVICE;
	if (io->end.kind)
		range_remove(&device->ends, &io->end);
}

/* Works like io_advance(). It is faster if `is_plain` says that match_plain() found the I/O. */
static inline __attribute__((always_inline)) void io_advance_as(struct block_tracker *tracker,
								struct inflight_io *io,
								enum stage stage, bool is_plain)
{
	struct block_device *device = io->device;

	leave_stage(device, io);
	if (is_plain)
		io->start.kind = kind_of(io->request.op, stage);
	else
		range_move(&device->starts, &io->start, io->start.sector, io->start.sectors,
			   kind_of(io->request.op, stage));
	enter_stage(device, io, stage);
	io->request.last_event_ns = tracker->now_ns;
	io->is_remainder = io->is_inserted = io->was_passed_over = false;
	tracker->matched_id = io->request.id;
}

/* Moves the I/O to `stage` as of now, where it becomes the newest of its range. */
static inline void io_advance(struct block_tracker *tracker, struct inflight_io *io,
			      enum stage stage)
{
	io_advance_as(tracker, io, stage, false);
}

void io_prepare_blanks(struct block_tracker *tracker);
/* The new I/O has the event's range and no bio, and belongs to the unknown process. */
struct inflight_io *io_create(const struct block_event *event, enum stage stage);
/* Gives an I/O that has no bio one of its own, queued at its first event, and publishes it. */
struct tracked_bio *io_add_bio(const struct block_event *event, struct inflight_io *io);
/* Does both for a Q that came from no other device. */
struct inflight_io *io_create_queued(const struct block_event *event,
				     const struct process *process);
/* Publishes a bio that is part of no I/O. The next event must append it to one, or create one. */
struct tracked_bio *bio_queue_alone(const struct block_event *event, const struct process *process);
struct inflight_io *io_create_for(const struct block_event *event, struct tracked_bio *bio);
/* Changes the range that the I/O's next event will name, but not the request's own. */
void io_expect(struct inflight_io *io, uint64_t sector, uint32_t sectors);
/* Changes both ranges. */
void io_resize(struct inflight_io *io, uint64_t sector, uint32_t sectors);
/* After this call, the device's waiting requests can be found by where they end. */
void io_index_ends(struct block_device *device);
void io_mark_unplaced(struct inflight_io *io);
/* An unplaced merge has turned out to be a request of its own. */
void io_unmark_unplaced(struct inflight_io *io);
/* Cuts the I/O after `front_sectors`, which must lie inside it, and returns the remainder. */
struct inflight_io *io_split(struct block_tracker *tracker, struct inflight_io *io,
			     uint32_t front_sectors);
/* Moves the bios and history of `other` into `io`, and frees it. The caller resizes `io`. */
void io_absorb(struct block_tracker *tracker, struct inflight_io *io, struct inflight_io *other);
/* Publishes the request, ends its bios and frees it. I/O on the devices above may end with it. */
void io_end(struct block_tracker *tracker, struct inflight_io *io, enum outcome outcome);

static inline void bio_release(struct block_tracker *tracker, struct tracked_bio *bio)
{
	if (bio && !--bio->references)
		pool_give(&tracker->bios, bio);
}

/* Frees an I/O that has no bio left, and publishes nothing. */
static inline __attribute__((always_inline)) void io_free(struct block_tracker *tracker,
							  struct inflight_io *io)
{
	struct block_device *device = io->device;

	leave_stage(device, io);
	range_remove(&device->starts, &io->start);
	list_remove(&io->age);
	if (unlikely(io->is_unplaced))
		list_remove(&io->unplaced_link);
	if (unlikely(io->uses_flush))
		list_remove(&io->flush_link);
	if (unlikely(io->request.stage == STAGE_REMAPPED)) {
		device->remap_count--;
		bio_release(tracker, io->upper);
	}
	device->in_flight--;
	pool_give(&tracker->ios, io);
}

/* Splits the I/O if it is longer than `sectors`, and returns its front. */
static inline struct inflight_io *io_cut_to(struct block_tracker *tracker, struct inflight_io *io,
					    uint32_t sectors)
{
	if (io->start.sectors > sectors)
		io_split(tracker, io, sectors);
	return io;
}

/* Each of these applies one kind of event to the I/O in flight. */
void track_queue(const struct block_event *event);
void track_get_request(const struct block_event *event);
void track_split(const struct block_event *event);
void track_back_merge(const struct block_event *event);
void track_front_merge(const struct block_event *event);
void track_insert(const struct block_event *event);
void track_issue(const struct block_event *event);
void track_requeue(const struct block_event *event);
void track_complete(const struct block_event *event);
void track_remap(const struct block_event *event);
/* Notes that the request's preflush is over, if it had one and this is the first sign of that. */
void note_preflush_done(struct block_tracker *tracker, struct inflight_io *io);
