/*
 * A seeded model of the block layer. It decides what happens to each request first, and derives
 * both the events and the true figures from that, so the tracker is checked against neither itself
 * nor another reading of the events.
 */
#pragma once

#include "analyze/track/lifecycle.h"

#define MAX_SIMULATED_EVENTS 8192
#define MAX_SIMULATED_REQUESTS 1024
#define SIMULATED_CPUS 4

struct lifecycle {
	uint32_t device, pid;
	uint64_t sector;
	uint32_t sectors, bios, merges, requeues;
	int op, error;
	int64_t ended_ns, total_ns, queue_ns, service_ns, flush_ns;
	unsigned episode;
	bool shares_range; /* of equal ranges in flight together, only number and sum can be known
			    */
};

struct simulated_event {
	struct event event; /* its payload is set by history_seal() */
	uint8_t payload[REMAP_PAYLOAD_BYTES];
	unsigned episode; /* 0 for a device flush, which serves many */
	unsigned order;
};

struct history {
	uint64_t random;
	bool with_timeouts, is_old_kernel;
	struct simulated_event events[MAX_SIMULATED_EVENTS];
	size_t event_count;
	struct lifecycle truths[MAX_SIMULATED_REQUESTS];
	size_t truth_count;
	uint64_t bios;
	unsigned episodes;
};

/* Several bursts, seconds apart, that use the same sectors. Its events are sealed. */
void history_simulate(struct history *history, uint64_t seed, bool with_timeouts);
/* Puts the events in time order, and numbers them anew if asked. */
void history_seal(struct history *history, bool renumber);
/* For a failing test: the request, and the events on its sectors and their neighbours. */
void history_print_around(const struct history *history, const struct lifecycle *request);
/* From `low` to `high`, both included. */
uint64_t random_between(uint64_t *state, uint64_t low, uint64_t high);
