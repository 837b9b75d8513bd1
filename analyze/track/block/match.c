/* Finds the I/O that an event names, and assembles it where merges or splits left no event. */
#include "analyze/track/block/match.h"

#define MAX_SCANNED_FOR_DISCARD 4096
#define MAX_SCANNED_FOR_OVERLAP 1024

struct inflight_io *match_past_stale(const struct block_event *event, enum stage stage)
{
	for (;;) {
		struct inflight_io *io =
			io_at_start(range_find(&event->device->starts, event->sector,
					       event->sectors, kind_of(event->op, stage)));

		if (!io || loss_is_fresh(event->tracker, io))
			return io;
		if (!loss_is_stale(event->tracker, io))
			return loss_pass_over(event->tracker, io);
		loss_give_up(event->tracker, io);
	}
}

/* Of several lengths at one sector, this picks the oldest not yet overdue, else the youngest. */
static struct inflight_io *best_at(const struct block_event *event, uint64_t sector, uint32_t kinds)
{
	const struct range_index *index = &event->device->starts;
	struct inflight_io *best = NULL;

	for (struct range_node *node = NULL; (node = range_next_at(index, node, sector, kinds));) {
		struct inflight_io *io = io_at_start(node);
		bool older = best && io->request.last_event_ns < best->request.last_event_ns;

		if (node->sectors && (!best || (older ? !loss_is_overdue(event->tracker, io)
						      : loss_is_overdue(event->tracker, best))))
			best = io;
	}
	return best;
}

struct inflight_io *match_at(const struct block_event *event, uint64_t sector, uint32_t kinds)
{
	struct inflight_io *io;

	while ((io = best_at(event, sector, kinds)) && loss_rules_out(event->tracker, io))
		loss_give_up(event->tracker, io);
	return io;
}

struct inflight_io *match_start(const struct block_event *event, enum stage stage)
{
	return match_at(event, event->sector, kind_of(event->op, stage));
}

struct inflight_io *match_end(const struct block_event *event, uint64_t sector)
{
	struct block_device *device = event->device;
	struct range_node *oldest;

	if (unlikely(!device->indexes_ends))
		io_index_ends(device);
	while ((oldest = range_find(&device->ends, sector, 0, kind_of(event->op, STAGE_WAITING)))) {
		struct inflight_io *newest = container_of(
			range_node_of(oldest->same_range.previous), struct inflight_io, end);

		if (likely(!loss_rules_out(event->tracker, newest)))
			return newest;
		loss_give_up(event->tracker, newest);
	}
	return NULL;
}

struct inflight_io *match_containing(struct block_device *device, enum op op, uint64_t sector)
{
	const struct list *head = &device->by_age, *newer = head->previous, *older = head->next;
	uint32_t kind = kind_of(op, STAGE_SUBMITTED);

	for (int i = 0; i < MAX_SCANNED && older != head;
	     i++, older = older->next, newer = newer->previous) {
		if (io_by_age(newer)->start.kind == kind && io_contains(io_by_age(newer), sector))
			return io_by_age(newer);
		if (io_by_age(older)->start.kind == kind && io_contains(io_by_age(older), sector))
			return io_by_age(older);
	}
	return NULL;
}

struct inflight_io *match_piece(const struct block_tracker *tracker, const struct bio *bio,
				uint64_t sector)
{
	const struct block_device *device = tracker->devices[bio->device->index];

	for (struct range_node *node = NULL;
	     (node = range_next_at(&device->starts, node, sector,
				   kind_of(bio->op, STAGE_SUBMITTED)));) {
		struct list *peer = &node->same_range;
		int compared = 0;

		do {
			struct inflight_io *io = io_in_range(peer);

			if (io->request.parts && io->request.parts->bio == bio)
				return io;
			peer = peer->next;
		} while (peer != &node->same_range && ++compared < MAX_SCANNED);
	}
	return NULL;
}

struct inflight_io *match_empty_flush(const struct block_event *event)
{
	struct block_event filed = *event;
	struct inflight_io *oldest;
	const struct list *peer;

	filed.sector = 0;
	oldest = match_exact(&filed, device_saw(event->device->shared, EVENT_GET_REQUEST)
					     ? STAGE_WAITING
					     : STAGE_SUBMITTED);
	peer = oldest ? &oldest->start.same_range : NULL;
	for (int i = 0; oldest && i < MAX_SCANNED && (!i || peer != &oldest->start.same_range);
	     i++, peer = peer->next)
		if (io_in_range(peer)->named_sector == event->sector)
			return io_in_range(peer);
	/* blkparse's text leaves the sector out of the Q. */
	return event->raw->flags & EVENT_FS_UNKNOWN ? oldest : NULL;
}

/* Adds `other` to the request. An unplaced merge has been counted already. */
static void join_silently(struct block_tracker *tracker, struct inflight_io *io,
			  struct inflight_io *other)
{
	uint32_t *owed = &io->device->merges_owed[io->request.op];

	if (other->request.stage == STAGE_SUBMITTED && other->request.parts)
		other->request.parts->joined = JOINED_SILENTLY;
	if (!other->is_unplaced && *owed)
		--*owed;
	else if (!other->is_unplaced)
		io->request.silent_merges++;
	io_absorb(tracker, io, other);
}

static bool is_loose_discard(const struct inflight_io *io)
{
	return io->request.op == OP_DISCARD &&
	       (io->request.stage == STAGE_SUBMITTED || io->is_unplaced);
}

/* Discards for any sectors can join a request without an event, if queued after its first bio. */
static uint32_t gather_discards(const struct block_event *event, struct inflight_io *io,
				uint32_t missing, const struct process *process)
{
	struct list *link = io->age.next;

	for (int i = 0; missing && i < MAX_SCANNED_FOR_DISCARD && link != &event->device->by_age;
	     i++) {
		struct inflight_io *other = io_by_age(link);

		link = link->next;
		if (is_loose_discard(other) && other->start.sectors <= missing &&
		    (!process || other->request.process == process)) {
			missing -= other->start.sectors;
			join_silently(event->tracker, io, other);
		}
	}
	return missing;
}

static bool has_boundary_at(const struct inflight_io *io, uint64_t sector)
{
	const struct part *part = io->request.parts;

	while (part && part->sector != sector && part->sector + part->sectors != sector)
		part = part->next;
	return part;
}

/* A higher score is better. The kernel can cut between two bios, but never through one. */
static int fit(const struct block_event *event, const struct inflight_io *io, uint64_t sector)
{
	uint64_t end = MIN(event->sector + event->sectors, io->start.sector + io->start.sectors);

	return 4 * (has_boundary_at(io, sector) + has_boundary_at(io, end)) +
	       2 * (end == event->sector + event->sectors) + (io->start.sector == sector);
}

/*
 * An M or F does not say which of two overlapping requests it joined, so we may have chosen the
 * wrong one. Where that can have happened, this cuts the waiting request that holds `sector` so
 * that it starts there. Returns NULL if there is none.
 */
static struct inflight_io *cut_from_waiting(const struct block_event *event, uint64_t sector,
					    const struct inflight_io *other_than)
{
	const struct list *head = &event->device->by_age, *link = head->previous;
	struct inflight_io *best = NULL;

	if (!event->device->has_ambiguous_merges)
		return NULL;
	for (int i = 0; i < MAX_SCANNED_FOR_OVERLAP && link != head; i++, link = link->previous) {
		struct inflight_io *io = io_by_age(link);

		if (io->start.kind == kind_of(event->op, STAGE_WAITING) && io != other_than &&
		    io_contains(io, sector) && !loss_rules_out(event->tracker, io) &&
		    (!best || fit(event, io, sector) >= fit(event, best, sector)))
			best = io;
	}
	if (!best || best->start.sector == sector)
		return best;
	return io_split(event->tracker, best, sector - best->start.sector);
}

static uint32_t gather_neighbours(const struct block_event *event, struct inflight_io *io,
				  uint32_t missing)
{
	uint32_t kinds = kind_of(event->op, STAGE_SUBMITTED) | kind_of(event->op, STAGE_WAITING);

	while (missing && tracker_replenish(event->tracker)) {
		uint64_t sector = event->sector + event->sectors - missing;
		struct inflight_io *other = cut_from_waiting(event, sector, io);

		if (!other)
			other = match_at(event, sector, kinds);
		if (!other || other == io)
			break;
		missing -= io_cut_to(event->tracker, other, missing)->start.sectors;
		join_silently(event->tracker, io, other);
	}
	return missing;
}

static struct inflight_io *unplaced_within(const struct block_event *event, uint64_t other_than_id)
{
	int scanned = 0;

	for (struct list *link = event->device->unplaced_merges.previous;
	     link != &event->device->unplaced_merges && scanned++ < MAX_SCANNED;
	     link = link->previous) {
		struct inflight_io *unplaced =
			container_of(link, struct inflight_io, unplaced_link);

		if (unplaced->request.id != other_than_id &&
		    unplaced->start.kind == kind_of(event->op, STAGE_WAITING) &&
		    unplaced->start.sector - event->sector < event->sectors &&
		    !loss_is_suspected(event->tracker, unplaced))
			return unplaced;
	}
	return NULL;
}

/* Extends an I/O within the event's range to cover all of it, and returns it. */
static struct inflight_io *assemble(const struct block_event *event, struct inflight_io *io)
{
	uint32_t missing = event->sectors - MIN(io->start.sectors, event->sectors);
	struct inflight_io *unplaced;

	if (event->op == OP_DISCARD) {
		missing = gather_discards(event, io, missing, io->request.process);
		missing = gather_discards(event, io, missing, NULL);
	}
	if (io->start.sector == event->sector)
		missing = gather_neighbours(event, io, missing);
	io->has_unseen_part |= missing > 0;
	while (missing && (unplaced = unplaced_within(event, io->request.id)))
		join_silently(event->tracker, io, unplaced);
	io_resize(io, event->sector, event->sectors);
	return io;
}

/* This does the same for a request of which only merged bios were seen, or returns NULL. */
static struct inflight_io *assemble_from_unplaced(const struct block_event *event)
{
	struct inflight_io *unplaced = unplaced_within(event, 0);

	return unplaced ? assemble(event, unplaced) : NULL;
}

/* Finds a range that starts inside a bio, whose split was not recorded. */
static struct inflight_io *match_inner_piece(const struct block_event *event)
{
	struct inflight_io *io;

	if (device_saw(event->device->shared, EVENT_GET_REQUEST))
		return NULL;
	io = match_containing(event->device, event->op, event->sector);
	if (!io || io->start.sector == event->sector)
		return io;
	return io_split(event->tracker, io, event->sector - io->start.sector);
}

struct inflight_io *match_not_waiting(const struct block_event *event)
{
	struct inflight_io *io = NULL;

	if (event->device->remap_count &&
	    (io = remap_adopt(event, !event->device->shared->has_requests)))
		return io;
	if (event->sectors && !(io = cut_from_waiting(event, event->sector, NULL)))
		io = match_start(event, STAGE_WAITING);
	if (!io && (io = match_exact(event, STAGE_SUBMITTED)))
		return io;
	if (!event->sectors)
		return NULL;
	if (io || (io = match_start(event, STAGE_SUBMITTED)) || (io = match_inner_piece(event)))
		return assemble(event, io_cut_to(event->tracker, io, event->sectors));
	return assemble_from_unplaced(event);
}
