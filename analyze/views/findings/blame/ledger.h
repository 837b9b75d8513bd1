/* What each program suffered on each device, and at whose hands, in a table of bounded size. */
#pragma once

#include "analyze/views/findings/evidence/sighting.h"
#include "base/map.h"

/* Sums over some of a victim's reads and synchronous writes. */
struct ordeal {
	double count, sectors, latency_ns, queue_ns;
	double depth; /* requests outstanding as each arrived */
};

struct pair {
	const struct device *device;
	const struct process *victim, *culprit;
	double wait_ns;   /* the victim's queue time that falls to the culprit */
	double exact_ns;  /* the part of that which is no estimate */
	uint64_t samples; /* what the rest is estimated from */
	/*
	 * The requests that the culprit crowded out or, in the victim's own pair, that nobody did.
	 */
	struct ordeal ordeal;
	union {
		struct {
			struct occurrences crowded;
			uint64_t slowest_id;
			int64_t slowest_ns;
		};
		/* In the victim's own pair: over all its requests. */
		struct {
			double count, latency_ns, queue_ns;
		} all;
	};
};

/* Zeroed is empty. */
struct ledger {
	struct pair *pairs;
	size_t count;
	struct map index;
	uint64_t early_looks; /* at the first requests of each program */
	bool overflowed;      /* the smallest pairs have been forgotten at least once */
};

static inline uint64_t ledger_key(const struct device *device, const struct process *victim,
				  const struct process *culprit)
{
	return (uint64_t)device->index << 48 | (uint64_t)victim->index << 24 | culprit->index;
}

static inline struct pair *ledger_find(const struct ledger *ledger, const struct device *device,
				       const struct process *victim, const struct process *culprit)
{
	return map_get(&ledger->index, ledger_key(device, victim, culprit));
}

/* Makes room for `count` new pairs, which may move or forget the others. */
int ledger_reserve(struct ledger *ledger, size_t count);
/* Finds a pair, or makes it in the room reserved. NULL without memory. */
struct pair *ledger_get(struct ledger *ledger, const struct device *device,
			const struct process *victim, const struct process *culprit);
void ledger_free(struct ledger *ledger);

/* The part of its victim's queue time that falls to this pair, from 0 to 1. */
double ledger_share(const struct ledger *ledger, const struct pair *pair);
