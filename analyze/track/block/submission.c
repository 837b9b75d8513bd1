/* Q, X and G: a bio arrives, is cut to size and gets a request. */
#include "analyze/track/block/match.h"
#include "analyze/track/block/orphans.h"
#include "analyze/track/block/remap.h"
#include "analyze/track/block/roster.h"
#include "analyze/track/block/skew.h"
#include "analyze/track/block/steps.h"

/* Before Linux 4.12 the thread that split a bio queued the remainder again. */
static bool requeues_remainder(const struct step *step)
{
	struct range_node *oldest = range_find(&step->device->starts, step->sector, step->sectors,
					       kind_of(step->op, STAGE_SUBMITTED));
	struct entry *newest = oldest ? entry_at_start(range_twin(oldest->twins.previous)) : NULL;

	if (!newest || !newest->is_remainder || newest->submitter_pid != step->event->pid ||
	    tracker_suspects_lost(step->tracker, &newest->request))
		return false;
	entry_advance(step->tracker, newest, STAGE_SUBMITTED);
	return true;
}

/* Under a streaming load most bios do, and an entry for each is a fifth of a report's time. */
static bool merges_at_once(const struct step *step)
{
	const struct event *event = step->event, *next = step->next;

	if (!next || (next->kind != EVENT_BACK_MERGE && next->kind != EVENT_FRONT_MERGE))
		return false;
	return next->block.sector == event->block.sector &&
	       next->block.bytes == event->block.bytes && next->device == event->device &&
	       next->pid == event->pid && next->categories == event->categories && step->sectors &&
	       !(event->categories & (CATEGORY_FS | CATEGORY_PC)) &&
	       !step->tracker->sorter.request_merged && !step->tracker->sorter.event_tracked &&
	       !(step->tracker->publisher.wanted &
		 (RECORD_BIT(REQUEST_MERGED) | RECORD_BIT(EVENT))) &&
	       !skew_may_have_passed(step) &&
	       !range_find(&step->device->starts, step->sector, step->sectors,
			   kind_of(step->op, STAGE_SUBMITTED));
}

void step_queue(const struct step *step)
{
	struct tracked_device *device = step->device;
	struct entry *entry;

	if (device_saw(&device->device, EVENT_SPLIT) && requeues_remainder(step))
		return;
	entry = device->remap_count || device->device.disk ? remap_arrive(step) : NULL;
	if (!entry) {
		const struct process *process = roster_process(step->tracker, step->event->pid);

		if (merges_at_once(step)) {
			step->tracker->merging = bio_queue_alone(step, process);
			return;
		}
		entry = entry_create(step, STAGE_SUBMITTED);
		entry->request.process = process;
		entry_add_bio(step, entry);
	}
	entry->submitter_pid = step->event->pid;
	entry->may_have_passed = skew_may_have_passed(step);
}

/* Old kernels trace the allocation of a passthrough command, with no bio and no mark. */
static bool may_be_passthrough(const struct step *step)
{
	return !step->sectors && !(step->event->categories & CATEGORY_FLUSH);
}

void step_get_request(const struct step *step)
{
	struct entry *entry = match_bio(step);

	if (unlikely(!entry)) {
		if (may_be_passthrough(step) || skew_came_late(step))
			return;
		orphan_count(step, ORPHAN_OF_QUEUE);
		entry = entry_create(step, STAGE_SUBMITTED);
	}
	entry->may_have_passed |= skew_may_have_passed(step);
	entry->request.allocated_ns = step->tracker->now_ns;
	entry_advance(step->tracker, entry, STAGE_WAITING);
}

/* The bio at the step's sector that is longer than the front piece. */
static struct entry *find_whole(const struct step *step, uint32_t front_sectors)
{
	const struct range_index *index = &step->device->starts;
	struct entry *best = NULL;

	for (struct range_node *node = NULL;
	     (node = range_next_at(index, node, step->sector,
				   kind_of(step->op, STAGE_SUBMITTED)));) {
		/* A split follows its Q at once, so of twins it is the newest. */
		struct entry *entry = entry_at_start(range_twin(node->twins.previous));

		if (node->sectors > front_sectors &&
		    (!best || entry->request.last_event_ns > best->request.last_event_ns))
			best = entry;
	}
	if (!best && step->device->remap_count)
		best = remap_adopt_longer(step, front_sectors);
	return best && !tracker_suspects_lost(step->tracker, &best->request) ? best : NULL;
}

void step_split(const struct step *step)
{
	/* The kernel cuts the remainder's sector to 32 bits. */
	uint32_t front_sectors = (uint32_t)(event_payload_number(step->event) - step->sector);
	struct entry *entry, *rest;

	if (front_sectors) {
		entry = find_whole(step, front_sectors);
	} else {
		/*
		 * dm traces the split after trimming the bio, so both numbers are the remainder's.
		 */
		entry = match_containing(step->device, step->op, step->sector - 1);
		front_sectors = entry ? step->sector - entry->start.sector : 0;
	}
	if (!entry || front_sectors >= entry->start.sectors) {
		orphan_count(step, ORPHAN_OF_QUEUE);
		return;
	}
	entry->request.last_event_ns = step->tracker->now_ns;
	entry->is_remainder = false;
	rest = entry_split(step->tracker, entry, front_sectors);
	rest->is_remainder = true;
	rest->submitter_pid = step->event->pid;
}
