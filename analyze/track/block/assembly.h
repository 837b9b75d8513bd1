/*
 * Puts a request together from what is waiting, where its merges left no event or a doubtful one.
 */
#pragma once

#include "analyze/track/block/entry.h"

/* Makes an entry within the step's range cover all of it. Returns it. */
struct entry *assemble(const struct step *step, struct entry *entry);
/* The same when only bios that merged into it were seen. NULL if there are none. */
struct entry *assemble_from_strays(const struct step *step);
/*
 * An M or F does not say which of two overlapping requests it joined, so the tracker may have
 * chosen the wrong one. On a device where that has happened, this cuts a waiting request that holds
 * `sector` so that it starts there. NULL if there is none.
 */
struct entry *assembly_take_from(const struct step *step, uint64_t sector,
				 const struct entry *other_than);
