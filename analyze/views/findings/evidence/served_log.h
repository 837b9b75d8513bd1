/*
 * A log of whose requests a device served recently. Each ring samples a sixteenth of the ring
 * before it, so examining a wait behind a million requests costs no more than one behind ten.
 */
#pragma once

#include "analyze/track/records.h"
#include "base/util.h"

#define SERVED_RINGS 4
#define SERVED_RING_LENGTH 256
#define SERVED_THINNING_BITS 4
#define MAX_SERVED_SAMPLES 16

struct served {
	int64_t issued_ns, ended_ns;
	const struct party *party;
};

/* Zeroed is empty. */
struct served_log {
	const struct party *last_party;
	int64_t last_other_ns; /* when a request of any other program last ended */
	uint64_t counts[SERVED_RINGS];
	struct served *rings[SERVED_RINGS];
};

/* The time that the device spent on each program's requests. It counts twice where two overlap. */
struct shares {
	struct share {
		const struct party *party;
		double service_ns;
		unsigned samples;
	} list[MAX_SERVED_SAMPLES];
	unsigned count;
	bool is_estimate;
	double service_ns;
};

/* This hash replaces a random number, so that sampling cannot fall in step with a workload. */
static inline uint32_t scatter(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15;
	return (number ^ number >> 32) * 0xd6e8feb86659fd93 >> 32;
}

int served_add_to_rings(struct served_log *log, const struct served *served);

/* Requests must come in the order in which they ended. */
static inline int served_add(struct served_log *log, const struct served *served)
{
	uint64_t count = log->counts[0];

	if (served->party != log->last_party) {
		log->last_party = served->party;
		log->last_other_ns =
			count ? log->rings[0][(count - 1) % SERVED_RING_LENGTH].ended_ns : 0;
	}
	if (unlikely(!count || !(scatter(count + 1) % (1 << SERVED_THINNING_BITS))))
		return served_add_to_rings(log, served);
	log->rings[0][log->counts[0]++ % SERVED_RING_LENGTH] = *served;
	return 0;
}

/* Whether every request that ended after `since_ns` was this program's. */
static inline bool served_only(const struct served_log *log, const struct party *party,
			       int64_t since_ns)
{
	return log->last_party == party && log->last_other_ns <= since_ns;
}

/* The result is exact if at most MAX_SERVED_SAMPLES requests have ended since `from_ns`. */
void served_between(const struct served_log *log, int64_t from_ns, int64_t to_ns,
		    struct shares *shares);
void served_free(struct served_log *log);
