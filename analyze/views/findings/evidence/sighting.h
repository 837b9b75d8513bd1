/* A request that has ended, with what is remarkable about it worked out once for all kinds. */
#pragma once

#include "analyze/views/findings/evidence/load.h"

enum trait {
	TRAIT_FAILED = 1 << 0,
	TRAIT_REQUEUED = 1 << 1,
	TRAIT_PIECE = 1 << 2,    /* of a split bio */
	TRAIT_UNMERGED = 1 << 3, /* sequential, small, and of one bio */
	TRAIT_MISALIGNED = 1 << 4,
	TRAIT_UNFINISHED = 1 << 5,
	TRAIT_OUTLIER = 1 << 6,  /* far slower than its peers */
	TRAIT_SILENCED = 1 << 7, /* it waited while the device completed nothing */
	TRAIT_DOUBT = 1 << 8,    /* events went missing at about this time */
};

#define TRAITS_STALLED (TRAIT_OUTLIER | TRAIT_SILENCED)
#define ALIGNED_SECTORS 8 /* 4 KiB, the physical block of nearly all storage */

/* The window that some requests cover, and how many they are. Zeroed is empty. */
struct occurrences {
	uint64_t count;
	int64_t start_ns, end_ns;
};

struct sighting {
	const struct request *request;
	const struct process *program;
	enum io_class class;
	unsigned traits;
	int64_t latency_ns; /* its age, if it is unfinished; may be absent */

	bool sequential;  /* it begins where a recent one ended */
	bool could_merge; /* with TRAIT_UNMERGED: the one before was still queued when it came */

	/* With TRAITS_STALLED. */
	int64_t stalled_ns; /* the felt latency of an outlier, or the silence if that is longer */
	int64_t peers_ns;   /* what was usual just before; 0 if nothing had completed */
	int64_t silence_start_ns, silence_end_ns;
	bool behind_discard; /* with TRAIT_SILENCED: the device had one during the silence */

	/* With TRAIT_DOUBT, which comes alone and with no request: the new signs of loss. */
	struct occurrences doubts;
};

static inline int64_t request_began(const struct request *request)
{
	return request->queued_ns != TIME_ABSENT ? request->queued_ns : request->first_event_ns;
}

static inline void occurrences_add(struct occurrences *occurrences, const struct request *request)
{
	if (!occurrences->count++ || request_began(request) < occurrences->start_ns)
		occurrences->start_ns = request_began(request);
	occurrences->end_ns = request->ended_ns;
}
