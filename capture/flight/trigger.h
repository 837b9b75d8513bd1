/* A trigger watches events as they are recorded, for a request that is slow, hanging or failed. */
#pragma once

#include "capture/flight/service.h"
#include "capture/waits/waits.h"

struct trigger;

/* Everything pointed to must outlive the trigger. */
struct trigger_options {
	const struct targets *targets;
	int64_t latency_ns; /* 0 for none */
	bool on_error;
	struct metrics *metrics; /* counts every request; may be NULL */
};

struct trigger *trigger_create(const struct trigger_options *options);
void trigger_free(struct trigger *trigger);

/* Events must come in time order. */
int trigger_feed(struct trigger *trigger, const struct event *event, struct error *error);
/* Looks at what is still in flight, given that all events up to this time have been fed. */
int trigger_advance(struct trigger *trigger, uint64_t now_ns);

/* Returns the trouble seen so far. The caller takes it by setting its `reason` to NULL. */
struct trouble *trigger_trouble(struct trigger *trigger);
/* Returns whether a request that has passed the limit is still in flight. */
bool trigger_sees_hang(const struct trigger *trigger);

/* A wait trigger watches the side stream for an application that sleeps uninterruptibly for long.
 */
struct wait_trigger;

/* Returns NULL if memory runs out. */
struct wait_trigger *wait_trigger_create(int64_t limit_ns);
void wait_trigger_free(struct wait_trigger *trigger);
struct waits_listener wait_trigger_listener(struct wait_trigger *trigger);
/* Takes the trouble seen so far, and tells whether a long wait goes on. Any thread may call it. */
struct trouble wait_trigger_take(struct wait_trigger *trigger, bool *sees_hang);
