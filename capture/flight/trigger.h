/* Watches events as they are recorded for a request that is slow, hanging or failed. */
#pragma once

#include "base/error.h"
#include "capture/system/targets.h"
#include "formats/event.h"

struct trigger;

struct trigger_options {
	const struct targets *targets; /* must outlive the trigger */
	int64_t latency_ns;            /* 0 for none */
	bool on_error;
};

struct incident {
	const char *reason; /* "signal", "latency" or "error"; NULL if there is no incident */
	uint64_t time_ns;   /* when it became one */
	char description[160];
};

struct trigger *trigger_create(const struct trigger_options *options);
void trigger_free(struct trigger *trigger);

/* Events must come in time order. */
int trigger_feed(struct trigger *trigger, const struct event *event, struct error *error);
/* Looks at what is still in flight, given that all events up to this time have been fed. */
void trigger_advance(struct trigger *trigger, uint64_t now_ns);

/* Returns the first incident since the trigger was armed. */
const struct incident *trigger_incident(const struct trigger *trigger);
/* Forgets the incident. Only one that begins after `since_ns` counts, so a hang fires once. */
void trigger_arm(struct trigger *trigger, uint64_t since_ns);
