/* Classifies each request as it ends, and compares it with the recent latency of its class. */
#pragma once

#include "analyze/views/findings/evidence/attribution.h"

enum io_class {
	CLASS_READ,
	CLASS_SYNC_WRITE,
	CLASS_FLUSHED_WRITE, /* it asked for a cache flush: fsync, a journal commit */
	CLASS_BACKGROUND,    /* a write without the sync flag, for which nobody waits */
	CLASS_DISCARD,
	CLASS_COMMAND, /* a device flush or a passthrough command: no bio, and no part of totals */
	CLASS_COUNT,
};

/* "reads", "synchronous writes" */
extern const char *const class_plurals[CLASS_COUNT];

static inline enum io_class class_of(const struct request *request)
{
	if (request->op == OP_READ)
		return CLASS_READ;
	if (request->op != OP_WRITE)
		return request->op == OP_DISCARD ? CLASS_DISCARD : CLASS_COMMAND;
	if (request->categories & CATEGORY_FLUSH || request->flush_ns != TIME_ABSENT)
		return CLASS_FLUSHED_WRITE;
	return request->categories & (CATEGORY_SYNC | CATEGORY_FUA) ? CLASS_SYNC_WRITE
								    : CLASS_BACKGROUND;
}

static inline bool class_is_awaited(enum io_class class)
{
	return class <= CLASS_FLUSHED_WRITE;
}

/* Schedulers delay writeback on purpose, so its time outside the device counts only a tenth. */
static inline double felt_latency(enum io_class class, double latency_ns, double service_ns)
{
	return class == CLASS_BACKGROUND ? service_ns + (latency_ns - service_ns) / 10 : latency_ns;
}

/* A mean latency is worth a remark from the first limit, and harmful from the second. */
#define NOTICEABLE_NS (5 * NS_PER_MS)
#define HURTFUL_NS (25 * NS_PER_MS) /* two or three seeks of a spinning disk */

/* Whether a latency reaches `limit_ns` after allowing for the transfer, at a disk's 100 MB/s. */
static inline bool is_slower_than(double limit_ns, double latency_ns, double sectors)
{
	return latency_ns >= limit_ns + sectors * SECTOR_BYTES * 10;
}

/* A slowdown of fast storage harms its users long before it is as slow as a spinning disk. */
static inline bool slowdown_hurts(double latency_ns, double usual_ns, double sectors)
{
	return is_slower_than(latency_ns >= 5 * usual_ns ? NOTICEABLE_NS : HURTFUL_NS, latency_ns,
			      sectors);
}

/* A mild slowdown that lasts less than about a second is over before anyone feels it. */
static inline bool is_fleeting(double latency_ns, double sectors, int64_t length_ns)
{
	return length_ns < 900 * NS_PER_MS &&
	       !is_slower_than(3 * NOTICEABLE_NS, latency_ns, sectors);
}

/*
 * When one cause explains a slowdown, a smaller one is worth a warning: at least twice as slow and
 * hurtful, or three times as slow and 8 ms, five times and 5 ms, ten times and 2.5 ms.
 */
static inline bool contrast_hurts(double latency_ns, double usual_ns, double sectors)
{
	double factor = latency_ns / MAX(usual_ns, 1);

	return factor >= 2 && is_slower_than(HURTFUL_NS / (factor >= 3 ? MIN(factor, 12) : 1),
					     latency_ns, sectors);
}

/* Returns the wait from Q to G: for a free request, or in writeback throttling or iocost. */
static inline int64_t allocation_time(const struct request *request)
{
	return MAX(time_between(request->queued_ns, request->allocated_ns), 0);
}

enum trait {
	TRAIT_FAILED = 1 << 0,
	TRAIT_REQUEUED = 1 << 1,
	TRAIT_PIECE = 1 << 2,    /* of a split bio */
	TRAIT_UNMERGED = 1 << 3, /* sequential, small, and of one bio */
	TRAIT_MISALIGNED = 1 << 4,
	TRAIT_UNFINISHED = 1 << 5,
	TRAIT_OUTLIER = 1 << 6,  /* far slower than its peers */
	TRAIT_SILENCED = 1 << 7, /* it waited while the device completed nothing */
	TRAIT_LOSS = 1 << 8,     /* events went missing at about this time */
};

#define TRAITS_STALLED (TRAIT_OUTLIER | TRAIT_SILENCED)
#define ALIGNED_SECTORS 8 /* 4 KiB, the physical block of nearly all storage */

/* The window that some requests cover, and how many they are. Zeroed is empty. */
struct occurrences {
	uint64_t count;
	int64_t start_ns, end_ns;
};

struct classified_request {
	const struct trace_info *info;
	const struct request *request;
	struct attribution owner;
	enum io_class class;
	unsigned traits;
	int64_t latency_ns; /* its age, if it is unfinished; may be absent */

	bool sequential;  /* it begins where a recent one ended */
	bool could_merge; /* with TRAIT_UNMERGED: its predecessor was still queued */

	/* These are set with TRAITS_STALLED. */
	int64_t stalled_ns; /* the felt latency of an outlier, or the silence if that is longer */
	int64_t peers_ns;   /* what was usual just before; 0 if nothing had completed */
	int64_t silence_start_ns, silence_end_ns;
	const struct party *discarder; /* with TRAIT_SILENCED: whose discard was in the device */

	/* TRAIT_LOSS comes alone and with no request. These are the new signs of lost events. */
	struct occurrences loss_signs;
};

static inline void occurrences_add(struct occurrences *occurrences, const struct request *request)
{
	if (!occurrences->count++ || request_start_ns(request) < occurrences->start_ns)
		occurrences->start_ns = request_start_ns(request);
	occurrences->end_ns = request->ended_ns;
}

#define MIN_STALL_NS (100 * NS_PER_MS)
#define STALL_WARNING_NS (250 * NS_PER_MS)
#define STALL_CRITICAL_NS NS_PER_S
#define STALL_FACTOR 20
/* A missing completion is weaker evidence than a late one, since blktrace drops events silently. */
#define MIN_HANG_NS NS_PER_S
/* Lost events can make two requests look like one stalled one, but seldom for this long. */
#define MAX_FALSE_STALL_NS (5 * NS_PER_S)

/* A device's recent latencies. It starts zeroed, and a usual time is 0 until one is known. */
struct baseline {
	int64_t last_completion_ns;
	int64_t usual_gap_ns; /* between completions, while there is work */
	int64_t usual_ns[CLASS_COUNT];
	/* The latest long time without a completion, and the usual gap before it. */
	int64_t silence_start_ns, silence_end_ns, gap_before_silence_ns;
	/* When the device had the latest discard that took MIN_STALL_NS or more. */
	int64_t discard_issued_ns, discard_ended_ns;
	const struct party *discarder;
};

/* Sets TRAITS_STALLED and their fields if a request of MIN_STALL_NS or more was stalled. */
void baseline_judge(const struct baseline *baseline, struct classified_request *classified);
/* Judges a slow request once it completes, and remembers a discard that may delay others. */
void baseline_complete_slow(struct baseline *baseline, struct classified_request *classified);

/* Updates a moving mean, which one extreme value can raise by only a fifth. */
static inline void baseline_learn(int64_t *usual_ns, int64_t value_ns)
{
	int64_t step_ns = (value_ns - *usual_ns) / 16;

	*usual_ns = *usual_ns ? *usual_ns + MIN(step_ns, *usual_ns / 5 + 1) : value_ns;
}

static inline void baseline_notice_silence(struct baseline *baseline, int64_t now_ns)
{
	if (likely(now_ns - baseline->last_completion_ns < MIN_STALL_NS))
		return;
	baseline->silence_start_ns = baseline->last_completion_ns;
	baseline->silence_end_ns = now_ns;
	baseline->gap_before_silence_ns = baseline->usual_gap_ns;
}

static inline void baseline_complete(struct baseline *baseline,
				     struct classified_request *classified)
{
	int64_t now_ns = classified->request->ended_ns, latency_ns = classified->latency_ns;

	baseline_notice_silence(baseline, now_ns);
	if (unlikely(latency_ns >= MIN_STALL_NS))
		baseline_complete_slow(baseline, classified);
	if (likely(latency_ns != TIME_ABSENT)) {
		baseline_learn(&baseline->usual_gap_ns,
			       MIN(now_ns - baseline->last_completion_ns, latency_ns));
		baseline_learn(&baseline->usual_ns[classified->class], latency_ns);
	}
	baseline->last_completion_ns = now_ns;
}
