/* Links I/O to the bio above it in a stack of devices. An A waits as an entry until its Q comes. */
#pragma once

#include "analyze/track/block/state.h"

/* Handles a Q that follows a remap. NULL if there was none. */
struct entry *remap_arrive(const struct step *step);
/*
 * Multipath's lower devices have no Q: the A stands for it. Returns the bio that the step names, or
 * NULL. `same_bio` is for NVMe, which passes the bio itself down, where dm passes a request's
 * clone.
 */
struct entry *remap_adopt(const struct step *step, bool same_bio);
/* The same for the bio that an X cuts. */
struct entry *remap_adopt_longer(const struct step *step, uint32_t front_sectors);

/* A bio that came from above has ended. */
void remap_leave_upper(struct tracker *tracker, struct tracked_bio *bio);
void remap_stop_clock_below(struct tracker *tracker, struct tracked_bio *upper);
