/*
 * Holds events, in order, until it is known whether they are wanted. A few megabytes are in memory;
 * what piles up behind an event that waits for long goes to a nameless file in TMPDIR or /var/tmp.
 */
#pragma once

#include "base/error.h"
#include "formats/event.h"

enum fate {
	FATE_UNDECIDED,
	FATE_KEPT,
	FATE_DROPPED,
};

struct spool;

/* Gets every event once, in the order added. Returns 0 or a negative errno. */
typedef int spool_consumer(void *arg, const struct event *event, bool kept);

/* `error` must outlive the spool, and is where its calls describe a failure. */
struct spool *spool_create(spool_consumer *consume, void *arg, struct error *error);
void spool_free(struct spool *spool);

/* Copies the event. `place` (may be NULL) gets what spool_decide() takes. */
int spool_add(struct spool *spool, const struct event *event, enum fate fate, uint64_t *place);
/* Call this once for each event that was added undecided. */
int spool_decide(struct spool *spool, uint64_t place, bool kept);
/* Passes on the rest. What is still undecided is dropped. */
int spool_finish(struct spool *spool);
