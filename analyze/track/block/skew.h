/* Where the CPUs' clocks disagree, a request's events can arrive in the wrong order. */
#pragma once

#include "analyze/track/block/entry.h"

#define LARGEST_SKEW_NS (10 * NS_PER_MS)

/* Notes an event that lacks the one that should have come before it, in case that is still due. */
void skew_note_hasty(const struct step *step);
/* Whether this G, I or D came after a later event of its request. If so it is counted. */
bool skew_came_late(const struct step *step);
bool skew_follows_hasty(const struct step *step);

/* Whether the later events of this Q, G or R may have gone by already. */
static inline bool skew_may_have_passed(const struct step *step)
{
	return unlikely(step->tracker->now_ns < step->device->hasty_until_ns) &&
	       skew_follows_hasty(step);
}
