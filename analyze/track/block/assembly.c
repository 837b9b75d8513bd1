#include "analyze/track/block/assembly.h"

#include "analyze/track/block/match.h"

#define MAX_SCANNED_FOR_DISCARD 4096
#define MAX_SCANNED_FOR_OVERLAP 1024

/* Adds `other` to the request. A stray's merge has been counted already. */
static void join_silently(struct tracker *tracker, struct entry *entry, struct entry *other)
{
	uint32_t *owed = &entry_device(entry)->merges_owed[entry->request.op];

	if (other->request.stage == STAGE_SUBMITTED && other->request.parts)
		other->request.parts->joined = JOINED_SILENTLY;
	if (!other->is_stray && *owed)
		--*owed;
	else if (!other->is_stray)
		entry->request.silent_merges++;
	entry_absorb(tracker, entry, other);
}

static bool is_loose_discard(const struct entry *entry)
{
	return entry->request.op == OP_DISCARD &&
	       (entry->request.stage == STAGE_SUBMITTED || entry->is_stray);
}

/*
 * Discards anywhere on the disk join one request with no event. They were queued after its first.
 */
static uint32_t gather_discards(const struct step *step, struct entry *entry, uint32_t missing,
				const struct process *process)
{
	struct list *link = entry->age.next;

	for (int i = 0; missing && i < MAX_SCANNED_FOR_DISCARD && link != &step->device->by_age;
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

static bool has_boundary_at(const struct entry *entry, uint64_t sector)
{
	const struct part *part = entry->request.parts;

	while (part && part->sector != sector && part->sector + part->sectors != sector)
		part = part->next;
	return part;
}

/* Higher is better: a cut between two bios may be the truth, and one through a bio cannot be. */
static int fit(const struct step *step, const struct entry *entry, uint64_t sector)
{
	uint64_t end =
		MIN(step->sector + step->sectors, entry->start.sector + entry->start.sectors);

	return 4 * (has_boundary_at(entry, sector) + has_boundary_at(entry, end)) +
	       2 * (end == step->sector + step->sectors) + (entry->start.sector == sector);
}

struct entry *assembly_take_from(const struct step *step, uint64_t sector,
				 const struct entry *other_than)
{
	const struct list *head = &step->device->by_age, *link = head->previous;
	struct entry *best = NULL;

	if (!step->device->has_doubtful_merges)
		return NULL;
	for (int i = 0; i < MAX_SCANNED_FOR_OVERLAP && link != head; i++, link = link->previous) {
		struct entry *entry = entry_by_age(link);

		if (entry != other_than && entry->start.kind == kind_of(step->op, STAGE_WAITING) &&
		    entry_contains(entry, sector) && !loss_rules_out(step->tracker, entry) &&
		    (!best || fit(step, entry, sector) >= fit(step, best, sector)))
			best = entry;
	}
	if (!best || best->start.sector == sector)
		return best;
	return entry_split(step->tracker, best, sector - best->start.sector);
}

static uint32_t gather_neighbours(const struct step *step, struct entry *entry, uint32_t missing)
{
	uint32_t kinds = kind_of(step->op, STAGE_SUBMITTED) | kind_of(step->op, STAGE_WAITING);

	while (missing && tracker_replenish(step->tracker)) {
		uint64_t sector = step->sector + step->sectors - missing;
		struct entry *other = assembly_take_from(step, sector, entry);

		if (!other)
			other = match_at(step, sector, kinds);
		if (!other || other == entry)
			break;
		missing -= entry_cut_to(step->tracker, other, missing)->start.sectors;
		join_silently(step->tracker, entry, other);
	}
	return missing;
}

static struct entry *stray_within(const struct step *step, uint64_t other_than_id)
{
	int scanned = 0;

	for (struct list *link = step->device->strays.previous;
	     link != &step->device->strays && scanned++ < MAX_SCANNED; link = link->previous) {
		struct entry *stray = container_of(link, struct entry, stray_link);

		if (stray->request.id != other_than_id &&
		    stray->start.kind == kind_of(step->op, STAGE_WAITING) &&
		    stray->start.sector - step->sector < step->sectors &&
		    !tracker_suspects_lost(step->tracker, &stray->request))
			return stray;
	}
	return NULL;
}

struct entry *assemble(const struct step *step, struct entry *entry)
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
	while (missing && (stray = stray_within(step, entry->request.id)))
		join_silently(step->tracker, entry, stray);
	entry_resize(entry, step->sector, step->sectors);
	return entry;
}

struct entry *assemble_from_strays(const struct step *step)
{
	struct entry *stray = stray_within(step, 0);

	return stray ? assemble(step, stray) : NULL;
}
