/*
 * Requests that share events, through merges and splits, form a group that is kept or dropped as a
 * whole. When its last request has ended, the group's events are decided in the spool.
 */
#pragma once

#include "base/map.h"
#include "formats/export/spool.h"

#define MAX_PENDING_REMAPS 16384

/* Set `spool` and zero the rest. An id that is new to any call starts a group of its own. */
struct request_groups {
	struct spool *spool;
	struct map by_id;
	struct group_node *all;
	struct group_node *unused;
	uint64_t remapped[MAX_PENDING_REMAPS]; /* the latest ids that began with an A */
	size_t remap_count;
};

void request_groups_free(struct request_groups *groups);

/* Adds the event to the spool, as undecided. */
int request_groups_add_event(struct request_groups *groups, uint64_t id, const struct event *event);
int request_groups_join(struct request_groups *groups, uint64_t id, uint64_t other_id);
/* Keeping `id` keeps `needed_id`, but not the other way round. They must not need each other. */
int request_groups_need(struct request_groups *groups, uint64_t id, uint64_t needed_id);
int request_groups_keep(struct request_groups *groups, uint64_t id);
/* Declares that no later call will name this id. */
int request_groups_retire(struct request_groups *groups, uint64_t id);
