/*
 * Finds the entry that an event is about. Events carry no identity, only a range and an operation.
 */
#pragma once

#include "analyze/track/block/loss.h"

/* Searches that no index serves look at this many entries, which keeps time linear. */
#define MAX_SCANNED 256

struct entry *match_past_stale(const struct step *step, enum stage stage);

/* The oldest entry in `stage` with exactly the step's range. Stale ones on the way end as lost. */
static inline struct entry *match_exact(const struct step *step, enum stage stage)
{
	struct entry *entry = entry_at_start(range_find(&step->device->starts, step->sector,
							step->sectors, kind_of(step->op, stage)));

	if (!entry || likely(loss_is_fresh(step->tracker, entry)))
		return entry;
	return match_past_stale(step, stage);
}

/* The same for any length but 0. */
struct entry *match_start(const struct step *step, enum stage stage);
/* The same at any sector, in any of `kinds`. */
struct entry *match_at(const struct step *step, uint64_t sector, uint32_t kinds);
/* The waiting request that ends at `sector`. Of several the kernel merges with the newest. */
struct entry *match_end(const struct step *step, uint64_t sector);
/*
 * A bio with no request yet that holds `sector`. Only the oldest and the
 * newest entries are searched.
 */
struct entry *match_containing(struct tracked_device *device, enum op op, uint64_t sector);
/* The piece of this bio that starts at `sector`, if it has no request yet. */
struct entry *match_piece(const struct bio *bio, uint64_t sector);
/* The empty flush that was queued with the step's sector: dm leaves any number there. */
struct entry *match_empty_flush(const struct step *step);

/* The bio, or the piece of one, that a G, M or F names. NULL if its Q was not seen. */
struct entry *match_bio(const struct step *step);
/*
 * The request that an I, D, R or C names and that is not in the device. It is put together from,
 * or cut out of, what is waiting, where merges or splits left no event. NULL if nothing of it was
 * seen.
 */
struct entry *match_undispatched(const struct step *step);
