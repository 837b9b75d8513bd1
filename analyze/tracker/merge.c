/* M and F: a bio, or a whole request, joins a request that is waiting. */
#include "analyze/tracker/match.h"
#include "analyze/tracker/steps.h"

#define MOST_SECTORS (UINT32_MAX / SECTOR_BYTES)

static bool can_take(const struct step *step, const struct entry *target, const struct entry *entry)
{
	return target && target != entry && target->start.sectors <= MOST_SECTORS - step->sectors;
}

/* An entry for what an M or F names, though its Q was not seen. */
static struct entry *unseen(const struct step *step)
{
	loss_count_orphan(step, ORPHAN_OF_QUEUE);
	return entry_create(step, STAGE_SUBMITTED);
}

static void mark_joined(const struct step *step, struct entry *entry, enum joined how)
{
	struct part *part = entry->request.parts;

	if (part) {
		part->joined = how;
		part->merged_ns = step->tracker->now_ns;
	}
}

/* Its request is older than the trace, lost, or a discard elsewhere. It waits until a D shows
 * which. */
static void await_target(const struct step *step, struct entry *entry)
{
	entry_advance(step->tracker, entry, STAGE_WAITING);
	entry_mark_stray(entry);
}

static struct entry *find_merged(const struct step *step, bool *is_request)
{
	const struct event *event = step->event;
	struct entry *entry;

	*is_request = event->categories & CATEGORY_FS;
	if (event->flags & EVENT_FS_UNKNOWN)
		*is_request = !range_find(&step->device->starts, step->sector, step->sectors,
					  kind_of(step->op, STAGE_SUBMITTED)) &&
			      range_find(&step->device->starts, step->sector, step->sectors,
					 kind_of(step->op, STAGE_WAITING));
	entry = *is_request ? match_undispatched(step) : match_bio(step);
	return entry ? entry : unseen(step);
}

void step_back_merge(const struct step *step)
{
	struct entry *entry, *target;
	bool is_request;

	if (!step->sectors)
		return;
	entry = find_merged(step, &is_request);
	entry->request.last_event_ns = step->tracker->now_ns;
	if (is_request) {
		entry->request.request_merges++;
	} else {
		entry->request.back_merges++;
		mark_joined(step, entry, JOINED_BACK);
	}
	target = match_end(step, step->sector);
	if (!can_take(step, target, entry)) {
		await_target(step, entry);
		return;
	}
	step->device->has_doubtful_merges |= !list_is_empty(&target->end.twins);
	entry_absorb(step->tracker, target, entry);
	entry_resize(target, target->start.sector, target->start.sectors + step->sectors);
}

static bool has_rival_at_start(const struct step *step, const struct entry *target)
{
	const struct range_index *index = &step->device->starts;
	const struct range_node *first =
		range_next_at(index, NULL, target->start.sector, target->start.kind);

	return range_next_at(index, first, first->sector, first->kind);
}

void step_front_merge(const struct step *step)
{
	struct step behind = *step;
	struct entry *entry, *target;

	if (!step->sectors)
		return;
	entry = match_bio(step);
	if (!entry)
		entry = unseen(step);
	entry->request.front_merges++;
	mark_joined(step, entry, JOINED_FRONT);
	behind.sector += step->sectors;
	target = match_start(&behind, STAGE_WAITING);
	if (!can_take(step, target, entry)) {
		await_target(step, entry);
		return;
	}
	step->device->has_doubtful_merges |= has_rival_at_start(step, target);
	entry_absorb(step->tracker, target, entry);
	entry_resize(target, step->sector, target->start.sectors + step->sectors);
}
