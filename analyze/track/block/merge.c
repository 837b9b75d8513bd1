/* M and F: a bio, or a whole request, joins a request that is waiting. */
#include "analyze/track/block/match.h"
#include "analyze/track/block/orphans.h"
#include "analyze/track/block/steps.h"

#define MAX_SECTORS (UINT32_MAX / SECTOR_BYTES)

static bool is_request_merge(const struct step *step)
{
	const struct range_index *index = &step->device->starts;

	if (!(step->event->flags & EVENT_FS_UNKNOWN))
		return step->event->categories & CATEGORY_FS;
	return !range_find(index, step->sector, step->sectors,
			   kind_of(step->op, STAGE_SUBMITTED)) &&
	       range_find(index, step->sector, step->sectors, kind_of(step->op, STAGE_WAITING));
}

static bool has_rival_at_start(const struct step *step, const struct entry *target)
{
	const struct range_index *index = &step->device->starts;
	const struct range_node *first =
		range_next_at(index, NULL, target->start.sector, target->start.kind);

	return range_next_at(index, first, first->sector, first->kind);
}

static struct entry *find_target(const struct step *step, enum joined how)
{
	struct entry *target = how == JOINED_BACK ? match_end(step, step->sector)
						  : match_at(step, step->sector + step->sectors,
							     kind_of(step->op, STAGE_WAITING));

	if (!target || target->start.sectors > MAX_SECTORS - step->sectors)
		return NULL;
	step->device->has_doubtful_merges |= how == JOINED_BACK ? !list_is_empty(&target->end.twins)
								: has_rival_at_start(step, target);
	return target;
}

static void count_merge(const struct step *step, struct request *request, struct part *part,
			enum joined how)
{
	request->last_event_ns = step->tracker->now_ns;
	++*(how == JOINED_BACK ? &request->back_merges : &request->front_merges);
	if (part) {
		part->joined = how;
		part->merged_ns = step->tracker->now_ns;
	}
}

static void grow(const struct step *step, struct entry *target)
{
	entry_resize(target, MIN(target->start.sector, step->sector),
		     target->start.sectors + step->sectors);
}

static void merge_entry(const struct step *step, struct entry *entry, enum joined how)
{
	struct entry *target = find_target(step, how);

	if (target && target != entry) {
		entry_absorb(step->tracker, target, entry);
		grow(step, target);
		return;
	}
	/*
	 * Its request is older than the trace, lost, or a discard elsewhere. A D will show which.
	 */
	entry_advance(step->tracker, entry, STAGE_WAITING);
	entry_mark_stray(entry);
}

static void merge_just_queued(const struct step *step, enum joined how)
{
	struct tracked_bio *bio = step->tracker->merging;
	struct entry *target = find_target(step, how), *entry;

	step->tracker->merging = NULL;
	if (likely(target && target->request.parts)) {
		count_merge(step, &target->request, &bio->first_part, how);
		entry_append_part(target, &bio->first_part);
		grow(step, target);
		return;
	}
	entry = entry_create_for(step, bio);
	count_merge(step, &entry->request, &bio->first_part, how);
	merge_entry(step, entry, how);
}

static void merge(const struct step *step, enum joined how)
{
	bool is_request;
	struct entry *entry;

	if (step->tracker->merging) {
		merge_just_queued(step, how);
		return;
	}
	if (!step->sectors)
		return;
	is_request = how == JOINED_BACK && is_request_merge(step);
	entry = is_request ? match_undispatched(step) : match_bio(step);
	if (!entry) {
		orphan_count(step, ORPHAN_OF_QUEUE);
		entry = entry_create(step, STAGE_SUBMITTED);
	}
	if (is_request) {
		entry->request.last_event_ns = step->tracker->now_ns;
		entry->request.request_merges++;
	} else {
		count_merge(step, &entry->request, entry->request.parts, how);
	}
	merge_entry(step, entry, how);
}

void step_back_merge(const struct step *step)
{
	merge(step, JOINED_BACK);
}

void step_front_merge(const struct step *step)
{
	merge(step, JOINED_FRONT);
}
