/* M and F: a bio, or a whole request, joins a request that is waiting. */
#include "analyze/tracker/match.h"
#include "analyze/tracker/steps.h"

#define MOST_SECTORS (UINT32_MAX / SECTOR_BYTES)

static bool can_take(const struct step *step, const struct entry *target, const struct entry *entry)
{
	return target && target != entry && target->start.sectors <= MOST_SECTORS - step->sectors;
}

static struct entry *request_ending_at_start(const struct step *step)
{
	struct tracked_device *device = step->device;
	struct range_node *node;

	if (unlikely(!device->indexes_ends))
		entry_index_ends(device);
	while ((node = range_find(&device->ends, step->sector, 0,
				  kind_of(step->op, STAGE_WAITING)))) {
		struct entry *entry = container_of(node, struct entry, end);
		struct entry *newest =
			container_of(range_twin(node->twins.previous), struct entry, end);

		if (loss_is_fresh(step->tracker, entry))
			return entry;
		if (!loss_rules_out(step->tracker, entry))
			return loss_is_overdue(step->tracker, entry) ? newest : entry;
		loss_give_up(step->tracker, entry);
	}
	return NULL;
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
	target = request_ending_at_start(step);
	if (!can_take(step, target, entry)) {
		await_target(step, entry);
		return;
	}
	entry_absorb(step->tracker, target, entry);
	entry_resize(target, target->start.sector, target->start.sectors + step->sectors);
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
	entry_absorb(step->tracker, target, entry);
	entry_resize(target, step->sector, target->start.sectors + step->sectors);
}
