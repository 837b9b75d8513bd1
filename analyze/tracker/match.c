#include "analyze/tracker/match.h"

#include "analyze/tracker/remap.h"

/* Searches that no index serves look at this many entries, which keeps time linear. */
#define MOST_SCANNED 256
#define MOST_SCANNED_FOR_DISCARD 4096

struct entry *match_past_stale(const struct step *step, enum stage stage)
{
	for (;;) {
		struct entry *entry =
			entry_at_start(range_find(&step->device->starts, step->sector,
						  step->sectors, kind_of(step->op, stage)));

		if (!entry || !loss_is_stale(step->tracker, entry))
			return entry;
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

static struct entry *live_at(const struct step *step, uint64_t sector, uint32_t kinds)
{
	struct entry *entry;

	while ((entry = best_at(step, sector, kinds)) && loss_rules_out(step->tracker, entry))
		loss_give_up(step->tracker, entry);
	return entry;
}

struct entry *match_start(const struct step *step, enum stage stage)
{
	return live_at(step, step->sector, kind_of(step->op, stage));
}

struct entry *match_containing(struct tracked_device *device, enum op op, uint64_t sector)
{
	const struct list *head = &device->by_age, *newer = head->previous, *older = head->next;
	uint32_t kind = kind_of(op, STAGE_SUBMITTED);

	for (int i = 0; i < MOST_SCANNED && older != head;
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
		} while (twin != &node->twins && ++compared < MOST_SCANNED);
	}
	return NULL;
}

static struct entry *cut_to(const struct step *step, struct entry *entry, uint32_t sectors)
{
	if (entry->start.sectors > sectors)
		entry_split(step->tracker, entry, sectors);
	return entry;
}

/* A bio's G or M comes from the thread that queued it, which tells equal ranges apart. */
static struct entry *twin_of_thread(const struct step *step, struct entry *oldest)
{
	const struct list *link = oldest->start.twins.next;

	for (int i = 0; i < MOST_SCANNED && link != &oldest->start.twins; i++, link = link->next)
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
	return entry && entry->start.sectors >= step->sectors ? cut_to(step, entry, step->sectors)
							      : NULL;
}

/* Adds `other` to the request. A stray's merge has been counted already. */
static void join_silently(struct tracker *tracker, struct entry *entry, struct entry *other)
{
	if (other->request.stage == STAGE_SUBMITTED && other->request.parts)
		other->request.parts->joined = JOINED_SILENTLY;
	entry->request.silent_merges += !other->is_stray;
	entry_absorb(tracker, entry, other);
}

static bool is_loose_discard(const struct entry *entry)
{
	return entry->request.op == OP_DISCARD &&
	       (entry->request.stage == STAGE_SUBMITTED || entry->is_stray);
}

/* Discards anywhere on the disk join one request with no event. They were queued after its first.
 */
static uint32_t gather_discards(const struct step *step, struct entry *entry, uint32_t missing,
				const struct process *process)
{
	struct list *link = entry->age.next;

	for (int i = 0; missing && i < MOST_SCANNED_FOR_DISCARD && link != &step->device->by_age;
	     i++) {
		struct entry *other = entry_by_age(link);

		link = link->next;
		if (is_loose_discard(other) && other->start.sectors <= missing &&
		    (!process || other->request.process == process)) {
			missing -= other->start.sectors;
			join_silently(step->tracker, entry, other);
		}
	}
	return missing;
}

static uint32_t gather_neighbours(const struct step *step, struct entry *entry, uint32_t missing)
{
	uint32_t kinds = kind_of(step->op, STAGE_SUBMITTED) | kind_of(step->op, STAGE_WAITING);
	struct entry *other;

	while (missing && (other = live_at(step, step->sector + step->sectors - missing, kinds)) &&
	       other != entry) {
		missing -= cut_to(step, other, missing)->start.sectors;
		join_silently(step->tracker, entry, other);
	}
	return missing;
}

static struct entry *stray_within(const struct step *step, const struct entry *other_than)
{
	int scanned = 0;

	for (struct list *link = step->device->strays.previous;
	     link != &step->device->strays && scanned++ < MOST_SCANNED; link = link->previous) {
		struct entry *stray = container_of(link, struct entry, stray_link);

		if (stray != other_than && stray->start.kind == kind_of(step->op, STAGE_WAITING) &&
		    stray->start.sector - step->sector < step->sectors &&
		    !tracker_suspects_lost(step->tracker, &stray->request))
			return stray;
	}
	return NULL;
}

/* Makes an entry within the step's range cover all of it. */
static struct entry *fill_out(const struct step *step, struct entry *entry)
{
	uint32_t missing = step->sectors - MIN(entry->start.sectors, step->sectors);
	struct entry *stray;

	if (step->op == OP_DISCARD) {
		missing = gather_discards(step, entry, missing, entry->request.process);
		missing = gather_discards(step, entry, missing, NULL);
	}
	if (entry->start.sector == step->sector)
		missing = gather_neighbours(step, entry, missing);
	entry->has_unseen_part |= missing > 0;
	while (missing && (stray = stray_within(step, entry)))
		join_silently(step->tracker, entry, stray);
	entry_resize(entry, step->sector, step->sectors);
	return entry;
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
	entry = step->sectors ? match_start(step, STAGE_WAITING) : NULL;
	if (!entry && (entry = match_exact(step, STAGE_SUBMITTED)))
		return entry;
	if (!step->sectors)
		return NULL;
	if (entry || (entry = match_start(step, STAGE_SUBMITTED)) ||
	    (entry = match_inner_piece(step)))
		return fill_out(step, cut_to(step, entry, step->sectors));
	entry = stray_within(step, NULL);
	return entry ? fill_out(step, entry) : NULL;
}
