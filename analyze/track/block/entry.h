/* An entry's life: it is made, changes stage and range, is split or joined, and ends. */
#pragma once

#include "analyze/track/block/state.h"

static inline uint32_t kind_of(enum op op, enum stage stage)
{
	return 1u << (op * STAGE_COUNT + stage);
}

static inline struct entry *entry_at_start(const struct range_node *node)
{
	return node ? container_of(node, struct entry, start) : NULL;
}

static inline struct entry *entry_by_age(const struct list *link)
{
	return container_of(link, struct entry, age);
}

static inline struct tracked_device *entry_device(const struct entry *entry)
{
	return tracked_device(entry->request.device);
}

/* Time since its latest event. */
static inline int64_t entry_age(const struct tracker *tracker, const struct entry *entry)
{
	return tracker->now_ns - entry->request.last_event_ns;
}

static inline bool entry_contains(const struct entry *entry, uint64_t sector)
{
	return sector - entry->start.sector < entry->start.sectors;
}

static inline void entry_append_part(struct entry *entry, struct part *part)
{
	*(entry->last_part ? &entry->last_part->next : &entry->request.parts) = part;
	entry->last_part = part;
	entry->request.bios++;
	part->next = NULL;
}

void entry_prepare_blanks(struct tracker *tracker);
/* For the step's range, with no bio, owned by the unknown process. */
struct entry *entry_create(const struct step *step, enum stage stage);
/* Files an entry whose request is filled in, before `place` in the order of age. */
void entry_admit(struct tracked_device *device, struct entry *entry, struct list *place);
/* Gives an entry with no bio its own, queued at the entry's first event, and announces it. */
struct tracked_bio *entry_add_bio(const struct step *step, struct entry *entry);
/* Announces a bio that has no entry. The next event must give it one, or append it to one. */
struct tracked_bio *bio_queue_alone(const struct step *step, const struct process *process);
struct entry *entry_create_for(const struct step *step, struct tracked_bio *bio);
/* Makes this its latest event, and moves it behind its twins in that stage. */
void entry_advance(struct tracker *tracker, struct entry *entry, enum stage stage);
/* Changes the range that its next event will name, but not the request's own. */
void entry_expect(struct entry *entry, uint64_t sector, uint32_t sectors);
/* Changes both. */
void entry_resize(struct entry *entry, uint64_t sector, uint32_t sectors);
/* From now on the device's waiting requests can be found by where they end. */
void entry_index_ends(struct tracked_device *device);
void entry_mark_stray(struct entry *entry);
/* It has turned out to be a request of its own. */
void entry_unmark_stray(struct entry *entry);

/* Cuts it after `front_sectors`, which is inside it. Returns the remainder. */
struct entry *entry_split(struct tracker *tracker, struct entry *entry, uint32_t front_sectors);

/* The same if it is longer than that. Returns the entry itself. */
static inline struct entry *entry_cut_to(struct tracker *tracker, struct entry *entry,
					 uint32_t sectors)
{
	if (entry->start.sectors > sectors)
		entry_split(tracker, entry, sectors);
	return entry;
}

/*
 * Moves the bios and history of `other` into `entry`, and frees it. The
 * caller resizes and counts the merge.
 */
void entry_absorb(struct tracker *tracker, struct entry *entry, struct entry *other);

/*
 * Tells the listeners, ends its bios and frees it. Other entries of other devices may end with it.
 */
void entry_end(struct tracker *tracker, struct entry *entry, enum outcome outcome);
/* Frees an entry that has no bio left, and tells no one. */
void entry_free(struct tracker *tracker, struct entry *entry);

void bio_release(struct tracker *tracker, struct tracked_bio *bio);
