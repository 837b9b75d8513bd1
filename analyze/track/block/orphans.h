/* Events that match nothing: normal at the start of a trace, and a sign of loss after it. */
#pragma once

#include "analyze/track/block/state.h"

/* Whether an event with no history may belong to I/O that is older than the trace. */
bool orphan_may_predate_trace(const struct step *step);
/* The same, with no margin for a latency longer than any seen so far. */
bool orphan_likely_predates_trace(const struct step *step);
void orphan_count(const struct step *step, enum orphan_kind kind);
/*
 * The entry's next event shows that its G or D was not recorded, though the device's others were.
 */
void orphan_count_skipped_stage(const struct step *step);

/* Settles the orphan counts and adds all the warnings about loss. */
void orphans_conclude(struct tracker *tracker);
