#include "analyze/track/block/match.h"

#include "analyze/track/block/assembly.h"
#include "analyze/track/block/remap.h"

struct entry *match_past_stale(const struct step *step, enum stage stage)
{
	for (;;) {
		struct entry *entry =
			entry_at_start(range_find(&step->device->starts, step->sector,
						  step->sectors, kind_of(step->op, stage)));

		if (!entry || loss_is_fresh(step->tracker, entry))
			return entry;
		if (!loss_is_stale(step->tracker, entry))
			return loss_pass_over(step->tracker, entry);
		loss_give_up(step->tracker, entry);
	}
}

/* Of several lengths at one sector, the oldest that is not overdue, or else the youngest. */
static struct entry *best_at(const struct step *step, uint64_t sector, uint32_t kinds)
{
	const struct range_index *index = &step->device->starts;
	struct entry *best = NULL;

	for (struct range_node *node = NULL; (node = range_next_at(index, node, sector, kinds));) {
		struct entry *entry = entry_at_start(node);
		bool older = best && entry->request.last_event_ns < best->request.last_event_ns;

		if (node->sectors && (!best || (older ? !loss_is_overdue(step->tracker, entry)
						      : loss_is_overdue(step->tracker, best))))
			best = entry;
	}
	return best;
}

struct entry *match_at(const struct step *step, uint64_t sector, uint32_t kinds)
{
	struct entry *entry;

	while ((entry = best_at(step, sector, kinds)) && loss_rules_out(step->tracker, entry))
		loss_give_up(step->tracker, entry);
	return entry;
}

struct entry *match_start(const struct step *step, enum stage stage)
{
	return match_at(step, step->sector, kind_of(step->op, stage));
}

struct entry *match_end(const struct step *step, uint64_t sector)
{
	struct tracked_device *device = step->device;
	struct range_node *oldest;

	if (unlikely(!device->indexes_ends))
		entry_index_ends(device);
	while ((oldest = range_find(&device->ends, sector, 0, kind_of(step->op, STAGE_WAITING)))) {
		struct entry *newest =
			container_of(range_twin(oldest->twins.previous), struct entry, end);

		if (likely(!loss_rules_out(step->tracker, newest)))
			return newest;
		loss_give_up(step->tracker, newest);
	}
	return NULL;
}

struct entry *match_containing(struct tracked_device *device, enum op op, uint64_t sector)
{
	const struct list *head = &device->by_age, *newer = head->previous, *older = head->next;
	uint32_t kind = kind_of(op, STAGE_SUBMITTED);

	for (int i = 0; i < MAX_SCANNED && older != head;
	     i++, older = older->next, newer = newer->previous) {
		if (entry_by_age(newer)->start.kind == kind &&
		    entry_contains(entry_by_age(newer), sector))
			return entry_by_age(newer);
		if (entry_by_age(older)->start.kind == kind &&
		    entry_contains(entry_by_age(older), sector))
			return entry_by_age(older);
	}
	return NULL;
}

struct entry *match_piece(const struct bio *bio, uint64_t sector)
{
	const struct tracked_device *device = tracked_device(bio->device);

	for (struct range_node *node = NULL;
	     (node = range_next_at(&device->starts, node, sector,
				   kind_of(bio->op, STAGE_SUBMITTED)));) {
		struct list *twin = &node->twins;
		int compared = 0;

		do {
			struct entry *entry = entry_at_start(range_twin(twin));

			if (entry->request.parts && entry->request.parts->bio == bio)
				return entry;
			twin = twin->next;
		} while (twin != &node->twins && ++compared < MAX_SCANNED);
	}
	return NULL;
}

struct entry *match_empty_flush(const struct step *step)
{
	struct step filed = *step;
	struct entry *oldest;
	const struct list *twin;

	filed.sector = 0;
	oldest = match_exact(&filed, device_saw(&step->device->device, EVENT_GET_REQUEST)
					     ? STAGE_WAITING
					     : STAGE_SUBMITTED);
	twin = oldest ? &oldest->start.twins : NULL;
	for (int i = 0; oldest && i < MAX_SCANNED && (!i || twin != &oldest->start.twins);
	     i++, twin = twin->next)
		if (entry_at_start(range_twin(twin))->named_sector == step->sector)
			return entry_at_start(range_twin(twin));
	/* blkparse's text leaves the sector out of the Q. */
	return step->event->flags & EVENT_FS_UNKNOWN ? oldest : NULL;
}

/* A bio's G or M comes from the thread that queued it, which tells equal ranges apart. */
static struct entry *twin_of_thread(const struct step *step, struct entry *oldest)
{
	const struct list *link = oldest->start.twins.next;

	for (int i = 0; i < MAX_SCANNED && link != &oldest->start.twins; i++, link = link->next)
		if (entry_at_start(range_twin(link))->submitter_pid == step->event->pid)
			return entry_at_start(range_twin(link));
	return oldest;
}

struct entry *match_bio(const struct step *step)
{
	struct entry *entry = match_exact(step, STAGE_SUBMITTED);

	if (likely(entry))
		return likely(entry->submitter_pid == step->event->pid)
			       ? entry
			       : twin_of_thread(step, entry);
	if (step->device->remap_count && (entry = remap_adopt(step, true)))
		return entry;
	/* A split whose X was not recorded. */
	entry = step->sectors ? match_start(step, STAGE_SUBMITTED) : NULL;
	return entry && entry->start.sectors >= step->sectors
		       ? entry_cut_to(step->tracker, entry, step->sectors)
		       : NULL;
}

/* The step's range starts inside a bio, whose split left no X. */
static struct entry *match_inner_piece(const struct step *step)
{
	struct entry *entry;

	if (device_saw(&step->device->device, EVENT_GET_REQUEST))
		return NULL;
	entry = match_containing(step->device, step->op, step->sector);
	if (!entry || entry->start.sector == step->sector)
		return entry;
	return entry_split(step->tracker, entry, step->sector - entry->start.sector);
}

struct entry *match_undispatched(const struct step *step)
{
	struct entry *entry = match_exact(step, STAGE_WAITING);

	if (likely(entry))
		return entry;
	if (step->device->remap_count && (entry = remap_adopt(step, false)))
		return entry;
	if (step->sectors && !(entry = assembly_take_from(step, step->sector, NULL)))
		entry = match_start(step, STAGE_WAITING);
	if (!entry && (entry = match_exact(step, STAGE_SUBMITTED)))
		return entry;
	if (!step->sectors)
		return NULL;
	if (entry || (entry = match_start(step, STAGE_SUBMITTED)) ||
	    (entry = match_inner_piece(step)))
		return assemble(step, entry_cut_to(step->tracker, entry, step->sectors));
	return assemble_from_strays(step);
}
