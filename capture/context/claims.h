/* Keeps the journal's account of one file's extents in step with the file, by writing changes. */
#pragma once

#include "capture/context/fiemap.h"
#include "capture/context/journal.h"

struct claim_change {
	struct journal *journal;
	uint64_t file;
	int64_t since_ns; /* the change came after this */
	int64_t now_ns;   /* and before this */
};

/*
 * `claimed` is what the journal holds, in order of sector. Releases each range that is no longer
 * wholly in `extents`, and claims the rest of `extents`, which it may reorder.
 */
int claims_update(struct range_list *claimed, struct range_list *extents,
		  const struct claim_change *change);
void claims_release_all(struct range_list *claimed, const struct claim_change *change);
/* For a new page of the journal. */
void claims_repeat(const struct range_list *claimed, const struct claim_change *change);
