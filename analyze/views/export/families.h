/*
 * Requests that share events, through merges and splits, are a family and are kept or dropped
 * together. When its last member is gone, a family's events are decided in the spool.
 */
#pragma once

#include "base/map.h"
#include "formats/export/spool.h"

#define MAX_AWAITED_REMAPS 16384

/* Set `spool` and zero the rest. An id that is new to any call starts a family of its own. */
struct families {
	struct spool *spool;
	struct map by_id;
	struct family *all;
	struct family *unused;
	uint64_t remapped[MAX_AWAITED_REMAPS]; /* the latest ids that began with an A */
	size_t remap_count;
};

void families_free(struct families *families);

/* Spools the event, undecided. */
int families_add_event(struct families *families, uint64_t id, const struct event *event);
int families_join(struct families *families, uint64_t id, uint64_t other_id);
/* Keeping `id` keeps `needed_id`, but not the other way round. They must not need each other. */
int families_need(struct families *families, uint64_t id, uint64_t needed_id);
int families_keep(struct families *families, uint64_t id);
/* Nothing more will be said of this id. */
int families_retire(struct families *families, uint64_t id);
