#include "analyze/track/block/skew.h"

void skew_note_hasty(const struct step *step)
{
	struct tracked_device *device = step->device;

	device->hasty_until_ns = step->tracker->now_ns + LARGEST_SKEW_NS;
	device->hasty[device->hasty_count++ % ARRAY_SIZE(device->hasty)] = (struct hasty_event){
		step->sector,           step->sectors,     step->event->cpu,
		device->hasty_until_ns, step->event->kind,
	};
}

/* The next after `hasty`, or the first for NULL, that is recent and from another CPU. */
static struct hasty_event *next_hasty(const struct step *step, struct hasty_event *hasty)
{
	struct hasty_event *all = step->device->hasty;

	for (hasty = hasty ? hasty + 1 : all; hasty < all + ARRAY_SIZE(step->device->hasty);
	     hasty++)
		if (step->tracker->now_ns < hasty->until_ns && hasty->cpu != step->event->cpu)
			return hasty;
	return NULL;
}

bool skew_follows_hasty(const struct step *step)
{
	for (struct hasty_event *hasty = NULL; (hasty = next_hasty(step, hasty));) {
		if (hasty->sector - step->sector <= step->sectors ||
		    step->sector - hasty->sector < hasty->sectors)
			return true;
	}
	return false;
}

static bool follows_its_completion(const struct step *step)
{
	for (struct hasty_event *hasty = NULL; (hasty = next_hasty(step, hasty));) {
		if (hasty->action != EVENT_COMPLETE || hasty->sector != step->sector ||
		    hasty->sectors != step->sectors)
			continue;
		if (step->event->kind == EVENT_ISSUE) {
			hasty->action = EVENT_ISSUE;
			step->device->skipped_stages -= step->device->skipped_stages > 0;
		}
		return true;
	}
	return false;
}

static bool follows_its_issue(const struct step *step)
{
	struct range_node *oldest = range_find(&step->device->starts, step->sector, step->sectors,
					       kind_of(step->op, STAGE_IN_DEVICE));
	struct entry *newest = oldest ? entry_at_start(range_twin(oldest->twins.previous)) : NULL;

	if (!newest || entry_age(step->tracker, newest) > LARGEST_SKEW_NS || !newest->request.parts)
		return false;
	if (step->event->kind == EVENT_INSERT)
		return newest->request.inserted_ns == TIME_ABSENT;
	if (step->event->kind != EVENT_GET_REQUEST || newest->request.allocated_ns != TIME_ABSENT)
		return false;
	step->device->skipped_stages -= step->device->skipped_stages > 0;
	return true;
}

bool skew_came_late(const struct step *step)
{
	bool late =
		op_has_bios(step->op) && (follows_its_completion(step) || follows_its_issue(step));

	step->device->device.tally.reordered += late;
	return late;
}
