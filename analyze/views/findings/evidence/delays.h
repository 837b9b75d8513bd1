/*
 * Who delayed whom. Each request's queue time is shared among the programs that the device served
 * meanwhile, and summed by device, delayed program and delaying program in a table of bounded size.
 */
#pragma once

#include <jansson.h>

#include "analyze/views/findings/evidence/activity.h"
#include "analyze/views/findings/evidence/served_log.h"

struct delay_pair {
	const struct device *device;
	const struct party *victim, *culprit;
	double wait_ns;   /* the victim's queue time that falls to the culprit */
	double exact_ns;  /* the part of that which is no estimate */
	uint64_t samples; /* what the rest is estimated from */
	/*
	 * These are the requests that the culprit crowded out. In the victim's pair with itself
	 * they are those that nobody crowded out.
	 */
	struct traffic_sums totals;
	union {
		struct {
			struct occurrences crowded;
			uint64_t crowded_reads;
			uint64_t slowest_id;
			int64_t slowest_ns;
		};
		/* The victim's pair with itself has sums over all its requests. */
		struct {
			double count, latency_ns, queue_ns;
		} all;
	};
};

/* Zeroed is empty. */
struct delay_table {
	struct delay_pair *pairs;
	size_t count;
	struct map index;
	uint64_t early_requests; /* examined before sampling began */
	bool overflowed;         /* the smallest pairs have been forgotten at least once */
};

static inline uint64_t delays_key(const struct device *device, const struct party *victim,
				  const struct party *culprit)
{
	return (uint64_t)device->index << 48 | (uint64_t)victim->index << 24 | culprit->index;
}

static inline struct delay_pair *delays_find(const struct delay_table *delays,
					     const struct device *device,
					     const struct party *victim,
					     const struct party *culprit)
{
	return map_get(&delays->index, delays_key(device, victim, culprit));
}

void delays_free(struct delay_table *delays);

/* The part of its victim's queue time that falls to this pair, from 0 to 1. */
double delays_share(const struct delay_table *delays, const struct delay_pair *pair);

/* Takes a completed request that has a total time. Call it before adding the request to the log. */
int delays_add(struct delay_table *delays, const struct served_log *log,
	       const struct classified_request *classified);

/* The largest pairs, as the report's "delays"; NULL without memory. */
json_t *delays_describe(const struct delay_table *delays);
