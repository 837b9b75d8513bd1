/* The tracker's own state, shared by the files of this folder and by nothing else. */
#pragma once

#include "analyze/track/block/loss_log.h"
#include "analyze/track/block/range_index.h"
#include "analyze/track/block/tracker.h"
#include "analyze/track/publisher.h"
#include "base/pool.h"
#include "base/units.h"

#define MAX_LISTENERS 32
#define STAGE_COUNT (STAGE_FLUSHING + 1)

struct tracked_bio {
	struct bio bio;
	struct part first_part; /* only the further pieces of a split come from the pool */
	uint32_t open_parts;
	uint32_t references; /* one while it is open, and one for each bio or remap beneath it */
	struct tracked_bio *upper;
	uint64_t upper_sector;
	uint32_t open_below;
	bool ends_upper; /* NVMe multipath passes the same bio down, and its head may get no C */
	int64_t below_since_ns;
};

/* One for each request in flight, and for each bio or remap that is not yet part of a request. */
struct entry {
	struct range_node start; /* the range that its next event will name */
	struct list age;
	struct request request;
	struct range_node end; /* while it waits, on a device that merges */
	struct list stray_link;
	struct part *last_part;
	struct tracked_bio *upper; /* of a remap: the bio that it came from, or NULL */
	uint64_t upper_sector;
	const struct device *top; /* of a remap, as in struct bio */
	uint64_t top_sector;
	uint64_t named_sector; /* as its first event had it; an empty flush is filed under 0 */
	int64_t service_so_far_ns;
	uint32_t submitter_pid; /* the thread of its Q or X, whoever that worked for */
	bool is_remainder;      /* of a split, and no event has named it since */
	bool is_stray;          /* merged into a request that the tracker has not found yet */
	bool has_unseen_part;   /* so its earliest Q is not known */
	bool may_have_passed;   /* clock skew may have put its later events before its Q */
	bool may_be_reissue;    /* in a trace with no Q and no R, its twin took a C */
	bool was_passed_over;   /* a fresh twin has taken an event that could have been its own */
	bool is_inserted;       /* it has had an I since it entered its stage */
	bool was_remapped;      /* some of it has gone to the device beneath */
};

struct cpu_position {
	uint32_t next_sequence; /* 0 before its first event */
	int64_t time_ns;
};

/* Which events must be in the trace for an unmatched event to be an orphan. */
enum orphan_kind {
	ORPHAN_OF_QUEUE,
	ORPHAN_OF_ISSUE,
	ORPHAN_KINDS
};

struct latency_history {
	int64_t peak_ns;         /* among the last few hundred requests */
	int64_t next_peak_ns;    /* the same since the last turnover */
	int64_t longest_ns;      /* in the whole trace */
	int64_t latest_start_ns; /* of the requests that have completed */
	int64_t latest_service_ns;
	uint32_t completions;
	uint32_t ops_completed; /* a bit for each enum op */
};

/* A D or C that came without the event before it. */
struct hasty_event {
	uint64_t sector;
	uint32_t sectors;
	uint32_t cpu;
	int64_t until_ns; /* how long clock skew could still deliver that event */
	uint8_t action;
};

struct tracked_device {
	struct device device;
	struct range_index starts;
	struct range_index ends;
	struct list by_age;
	size_t in_flight;
	bool indexes_ends;              /* from its first back merge on */
	bool has_doubtful_merges;       /* an M or F has had more than one request to choose from */
	uint32_t merges_owed[OP_COUNT]; /* counted for a request that turned out not to have had
					   them */
	bool has_fua;
	int64_t last_flush_ns; /* the C of the latest device flush */
	struct latency_history history;
	struct cpu_position *cpus;
	size_t cpu_capacity;

	struct list strays;
	struct list remaps; /* entries that await their Q, oldest first */
	size_t remap_count;

	struct loss_log losses;
	struct loss_log gaps; /* in the sequence numbers */
	uint64_t reissued;    /* counted as lost, though nothing is missing but an R */
	uint64_t early_orphans[ORPHAN_KINDS], late_orphans[ORPHAN_KINDS];
	int64_t last_orphan_ns;
	int64_t gave_up_ns;      /* when a request was last judged lost */
	uint64_t skipped_stages; /* a G or D was missing on a device whose trace has them */
	struct hasty_event hasty[16];
	unsigned hasty_count;
	int64_t hasty_until_ns;
};

struct bio_hooks {
	unsigned count;
	struct {
		int (*call)(void *arg, const struct bio *bio);
		void *arg;
	} list[MAX_LISTENERS];
};

struct request_hooks {
	unsigned count;
	struct {
		int (*call)(void *arg, const struct request *request);
		void *arg;
	} list[MAX_LISTENERS];
};

/* The devices and processes met so far. */
struct roster {
	struct map device_by_number;
	struct tracked_device **devices;
	size_t device_count, device_capacity;
	struct map process_by_pid; /* under its latest name */
	struct map process_by_identity;
	struct process **processes; /* the first stands for the unknown process */
	size_t process_count, process_capacity;
};

struct tracker {
	int64_t now_ns;
	int64_t next_alarm_ns;
	uint64_t last_id;
	bool needs_upkeep; /* a pool is low, the cap is reached, or `failure` is set */
	bool clock_started;
	int failure;
	struct error error; /* may say more about `failure` */
	struct pool entries, bios, parts;
	struct trace_totals totals;
	struct tracker_options options;
	struct roster roster;
	/* Copied, because for an initializer gcc emits `rep stos`, which is slow to start. */
	struct request blank_request;
	struct bio blank_bio;

	struct bio_hooks bio_queued, bio_ended;
	struct request_hooks request_issued, request_requeued, request_ended;
	struct tracker_listener alarms[MAX_LISTENERS];
	unsigned alarm_count, listener_count;
	struct tracker_listener sorter; /* the one that sorts events by request */
	struct tracked_bio *merging;    /* has no entry, because the next event is its M or F */
	uint64_t subject_id;            /* the request that took the current event */

	struct loss_log losses;
	uint64_t gap_places;
	uint32_t *unplaced_remaps; /* by CPU; see sequence.c */
	size_t unplaced_capacity;
	bool has_clock_note;
	uint64_t wall_less_trace_ns;
	struct device_list device_list;
	struct publisher publisher;
};

/* What an event says of the I/O that it is about. */
struct step {
	struct tracker *tracker;
	struct tracked_device *device;
	const struct event *event;
	uint64_t sector;
	uint32_t sectors;
	enum op op;
	const struct event *next; /* the event after it, or NULL at the end of a batch */
};

static inline struct tracked_device *tracked_device(const struct device *device)
{
	return container_of(device, struct tracked_device, device);
}

static inline struct tracked_bio *tracked_bio(const struct bio *bio)
{
	return container_of(bio, struct tracked_bio, bio);
}

/* Keeps the first failure among `result`s, and stops the tracker before its next event. */
static inline void tracker_check(struct tracker *tracker, int result)
{
	if (unlikely(result < 0) && !tracker->failure) {
		tracker->failure = result;
		tracker->needs_upkeep = true;
	}
}

/* Tells each listener in a struct bio_hooks or request_hooks. */
#define tracker_tell(tracker, hooks, subject)                                                      \
	for (unsigned at = 0; at < (tracker)->hooks.count; at++)                                   \
	tracker_check(tracker,                                                                     \
		      (tracker)->hooks.list[at].call((tracker)->hooks.list[at].arg, subject))

void publish_link(struct tracker *tracker, enum record_kind kind, uint64_t id, uint64_t other_id);
void publish_ended(struct tracker *tracker, const struct request *request);
void publish_event(struct tracker *tracker, const struct event *event,
		   const struct tracked_device *device);
void publish_snapshot(struct tracker *tracker);

static inline void publish_bio(struct tracker *tracker, enum record_kind kind,
			       const struct bio *bio)
{
	struct bio *copy = publisher_add(&tracker->publisher, kind, tracker->now_ns, sizeof(*copy));

	if (copy)
		*copy = *bio;
}

static inline void publish_request(struct tracker *tracker, enum record_kind kind,
				   const struct request *request)
{
	struct request *copy =
		publisher_add(&tracker->publisher, kind, tracker->now_ns, sizeof(*copy));

	if (copy) {
		*copy = *request;
		copy->parts = NULL;
	}
}

/* Call this before changing anything that views can see of a device, a process or the clock. */
static inline void tracker_sync(struct tracker *tracker)
{
	publisher_flush(&tracker->publisher, NULL);
	tracker_check(tracker, tracker->publisher.failure);
}

static inline void device_imply(struct tracker *tracker, struct tracked_device *device,
				enum event_kind kind)
{
	if (!device_saw(&device->device, kind))
		tracker_sync(tracker);
	device->device.implied_actions |= 1u << kind;
}

/* No event takes more than this from a pool, so taking cannot fail. */
#define POOL_MARGIN 8

/* For the one loop that can take more. Returns whether there is memory to go on. */
static inline bool tracker_replenish(struct tracker *tracker)
{
	tracker_check(tracker, pool_reserve(&tracker->entries, POOL_MARGIN));
	tracker_check(tracker, pool_reserve(&tracker->parts, POOL_MARGIN));
	return !tracker->failure;
}

static inline void *tracker_take(struct tracker *tracker, struct pool *pool)
{
	if (unlikely(pool->spare <= POOL_MARGIN || pool_in_use(pool) >= tracker->options.cap))
		tracker->needs_upkeep = true;
	return pool_take(pool);
}
