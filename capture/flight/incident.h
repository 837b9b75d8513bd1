/*
 * An incident lasts from the first trouble that a trigger sees until there has been none for a
 * while. It gets one dump for its start, and a second for its end if the trouble outlasted that.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

/* Something that has hung for this long no longer keeps its incident open, or hides the next. */
#define MAX_HANG_NS (600 * NS_PER_S)

/* This is what a trigger has seen since it was last asked. Times are on the trace's clock. */
struct trouble {
	const char *reason; /* "latency", "error", "wait" or "signal"; NULL if there was none */
	uint64_t first_ns, last_ns;
	char description[160]; /* of the first */
};

/* Adds a period of trouble. Returns true if it is the first, which the caller then describes. */
bool trouble_add(struct trouble *trouble, const char *reason, uint64_t from_ns, uint64_t until_ns);

/* Does the same for something that passed its limit at `from_ns`, and may not have ended. */
bool trouble_add_delay(struct trouble *trouble, const char *reason, uint64_t from_ns,
		       uint64_t now_ns, bool has_ended);

enum dump_kind {
	DUMP_NONE,
	DUMP_START,
	DUMP_END,
	DUMP_SIGNAL,
};

/* The caller zeroes this and sets the first two. */
struct incident {
	int64_t after_ns;       /* how long to record after the start, and after the end */
	int64_t limit_ns;       /* how long a request or a wait takes before it shows as trouble */
	struct trouble trouble; /* its `reason` is NULL between incidents */
	unsigned dumps;
	uint64_t dumped_until_ns;
	uint64_t previous_end_ns; /* the last trouble of the incident before */
};

/* Returns true if the trouble begins a new incident. */
bool incident_add(struct incident *incident, const struct trouble *trouble);
/* Returns the dump that the incident still needs, if any, and sets the time at which it is due. */
enum dump_kind incident_next_dump(const struct incident *incident, uint64_t *due_ns);
void incident_count_dump(struct incident *incident, uint64_t until_ns);
/*
 * Closes the incident if it is over, and returns whether it did. While `is_hanging`, something has
 * passed MAX_HANG_NS. No dump is then due for the end, since its completion will trigger one.
 */
bool incident_close(struct incident *incident, uint64_t now_ns, bool is_hanging);
