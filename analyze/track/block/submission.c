/* Tracks Q, X, G, M and F: a bio arrives, is cut to size, and gets or joins a request. */
#include "analyze/track/block/match.h"

#define MAX_SECTORS (UINT32_MAX / SECTOR_BYTES)

/* Before Linux 4.12 the thread that split a bio queued the remainder again. */
static bool requeues_remainder(const struct block_event *event)
{
	struct range_node *oldest = range_find(&event->device->starts, event->sector,
					       event->sectors, kind_of(event->op, STAGE_SUBMITTED));
	struct inflight_io *newest = oldest ? io_in_range(oldest->same_range.previous) : NULL;

	if (!newest || !newest->is_remainder || newest->submitter_pid != event->raw->pid ||
	    loss_is_suspected(event->tracker, newest))
		return false;
	io_advance(event->tracker, newest, STAGE_SUBMITTED);
	return true;
}

/*
 * Under a streaming load most bios merge in the very next event. Indexing each of them first would
 * take a fifth of a report's time.
 */
static bool merges_at_once(const struct block_event *event)
{
	const struct dispatcher *dispatcher = event->tracker->dispatcher;
	const struct event *raw = event->raw, *next = raw + 1;

	if (next == dispatcher->run_end ||
	    (next->kind != EVENT_BACK_MERGE && next->kind != EVENT_FRONT_MERGE))
		return false;
	return next->block.sector == raw->block.sector && next->block.bytes == raw->block.bytes &&
	       next->device == raw->device && next->pid == raw->pid &&
	       next->categories == raw->categories && event->sectors &&
	       !(raw->categories & (CATEGORY_FS | CATEGORY_PC)) &&
	       !publisher_wants(&dispatcher->publisher, RECORD_REQUEST_MERGED) &&
	       !skew_may_be_reordered(event) &&
	       !range_find(&event->device->starts, event->sector, event->sectors,
			   kind_of(event->op, STAGE_SUBMITTED));
}

void track_queue(const struct block_event *event)
{
	struct block_device *device = event->device;
	struct inflight_io *io;

	if (device_saw(device->shared, EVENT_SPLIT) && requeues_remainder(event))
		return;
	io = device->remap_count || device->may_have_origin ? remap_arrive(event) : NULL;
	if (!io) {
		const struct process *process =
			registry_process(event->tracker->dispatcher, event->raw->pid);

		if (merges_at_once(event)) {
			event->tracker->merging = bio_queue_alone(event, process);
			return;
		}
		io = io_create_queued(event, process);
	}
	io->submitter_pid = event->raw->pid;
	io->submitter_cpu = event->raw->cpu;
	io->may_be_reordered = skew_may_be_reordered(event);
}

/* A bio's G or M comes from the thread that queued it, which tells equal ranges apart. */
static struct inflight_io *bio_of_thread(const struct block_event *event,
					 struct inflight_io *oldest)
{
	const struct list *link = oldest->start.same_range.next;

	for (int i = 0; i < MAX_SCANNED && link != &oldest->start.same_range;
	     i++, link = link->next)
		if (io_in_range(link)->submitter_pid == event->raw->pid)
			return io_in_range(link);
	return oldest;
}

/* Returns the bio, or the piece of one, that a G, M or F names; or NULL if its Q was not seen. */
static inline __attribute__((always_inline)) struct inflight_io *
match_bio(const struct block_event *event)
{
	struct inflight_io *io = match_exact(event, STAGE_SUBMITTED);

	if (likely(io))
		return likely(io->submitter_pid == event->raw->pid) ? io : bio_of_thread(event, io);
	if (event->device->remap_count && (io = remap_adopt(event, true)))
		return io;
	/* The bio may have been split without its X being recorded. */
	io = event->sectors ? match_start(event, STAGE_SUBMITTED) : NULL;
	return io && io->start.sectors >= event->sectors
		       ? io_cut_to(event->tracker, io, event->sectors)
		       : zone_place_append(event);
}

/* Old kernels trace the allocation of a passthrough command, with no bio and no mark. */
static bool may_be_passthrough(const struct block_event *event)
{
	return !event->sectors && !(event->raw->categories & CATEGORY_FLUSH);
}

static inline __attribute__((always_inline)) void allocate(const struct block_event *event,
							   struct inflight_io *io, bool is_plain)
{
	io->request.allocated_ns = event->tracker->now_ns;
	io_advance_as(event->tracker, io, STAGE_WAITING, is_plain);
	if (unlikely(skew_may_be_reordered(event)))
		io->may_be_reordered = true;
}

static __attribute__((noinline)) void allocate_any(const struct block_event *event)
{
	struct inflight_io *io = match_bio(event);

	if (unlikely(!io)) {
		if (may_be_passthrough(event) || skew_came_late(event))
			return;
		orphan_count(event, ORPHAN_OF_QUEUE);
		io = io_create(event, STAGE_SUBMITTED);
	}
	allocate(event, io, false);
}

void track_get_request(const struct block_event *event)
{
	struct inflight_io *io = match_plain(event, STAGE_SUBMITTED);

	if (likely(io))
		allocate(event, io, true);
	else
		allocate_any(event);
}

/* Returns the bio at the event's sector that is longer than the front piece. */
static struct inflight_io *find_whole(const struct block_event *event, uint32_t front_sectors)
{
	const struct range_index *index = &event->device->starts;
	struct inflight_io *best = NULL;

	for (struct range_node *node = NULL;
	     (node = range_next_at(index, node, event->sector,
				   kind_of(event->op, STAGE_SUBMITTED)));) {
		/* A split follows its Q at once, so of equal ranges it cuts the newest. */
		struct inflight_io *io = io_in_range(node->same_range.previous);

		if (node->sectors > front_sectors &&
		    (!best || io->request.last_event_ns > best->request.last_event_ns))
			best = io;
	}
	if (!best && event->device->remap_count)
		best = remap_adopt_longer(event, front_sectors);
	return best && !loss_is_suspected(event->tracker, best) ? best : NULL;
}

void track_split(const struct block_event *event)
{
	/* The kernel cuts the remainder's sector to 32 bits. */
	uint32_t front_sectors = (uint32_t)(event_payload_number(event->raw) - event->sector);
	struct inflight_io *io, *rest;

	if (front_sectors) {
		io = find_whole(event, front_sectors);
	} else {
		/* dm trims the bio before it traces the split, so both describe the rest. */
		io = match_containing(event->device, event->op, event->sector - 1);
		front_sectors = io ? event->sector - io->start.sector : 0;
	}
	if (!io || front_sectors >= io->start.sectors) {
		orphan_count(event, ORPHAN_OF_QUEUE);
		return;
	}
	io->request.last_event_ns = event->tracker->now_ns;
	io->is_remainder = false;
	rest = io_split(event->tracker, io, front_sectors);
	rest->is_remainder = true;
	rest->submitter_pid = event->raw->pid;
}

static bool is_request_merge(const struct block_event *event)
{
	const struct range_index *index = &event->device->starts;

	if (!(event->raw->flags & EVENT_FS_UNKNOWN))
		return event->raw->categories & CATEGORY_FS;
	return !range_find(index, event->sector, event->sectors,
			   kind_of(event->op, STAGE_SUBMITTED)) &&
	       range_find(index, event->sector, event->sectors, kind_of(event->op, STAGE_WAITING));
}

static bool has_other_at_start(const struct block_event *event, const struct inflight_io *target)
{
	const struct range_index *index = &event->device->starts;
	const struct range_node *first =
		range_next_at(index, NULL, target->start.sector, target->start.kind);

	return range_next_at(index, first, first->sector, first->kind);
}

static struct inflight_io *find_target(const struct block_event *event, enum joined how)
{
	struct inflight_io *target = how == JOINED_BACK
					     ? match_end(event, event->sector)
					     : match_at(event, event->sector + event->sectors,
							kind_of(event->op, STAGE_WAITING));

	if (!target || target->start.sectors > MAX_SECTORS - event->sectors)
		return NULL;
	event->device->has_ambiguous_merges |= how == JOINED_BACK
						       ? !list_is_empty(&target->end.same_range)
						       : has_other_at_start(event, target);
	return target;
}

static void count_merge(const struct block_event *event, struct request *request, struct part *part,
			enum joined how)
{
	request->last_event_ns = event->tracker->now_ns;
	++*(how == JOINED_BACK ? &request->back_merges : &request->front_merges);
	if (part) {
		part->joined = how;
		part->merged_ns = event->tracker->now_ns;
	}
}

static void grow(const struct block_event *event, struct inflight_io *target)
{
	io_resize(target, MIN(target->start.sector, event->sector),
		  target->start.sectors + event->sectors);
}

static void merge_io(const struct block_event *event, struct inflight_io *io, enum joined how)
{
	struct inflight_io *target = find_target(event, how);

	if (target && target != io) {
		io_absorb(event->tracker, target, io);
		grow(event, target);
		return;
	}
	/*
	 * The request that it joined is older than the trace, or lost, or a discard at other
	 * sectors. A later D will show which.
	 */
	io_advance(event->tracker, io, STAGE_WAITING);
	io_mark_unplaced(io);
}

static void merge_just_queued(const struct block_event *event, enum joined how)
{
	struct tracked_bio *bio = event->tracker->merging;
	struct inflight_io *target = find_target(event, how), *io;

	event->tracker->merging = NULL;
	if (likely(target && target->request.parts)) {
		count_merge(event, &target->request, &bio->first_part, how);
		io_append_part(target, &bio->first_part);
		grow(event, target);
		return;
	}
	io = io_create_for(event, bio);
	count_merge(event, &io->request, &bio->first_part, how);
	merge_io(event, io, how);
}

static void merge(const struct block_event *event, enum joined how)
{
	bool is_request;
	struct inflight_io *io;

	if (event->tracker->merging) {
		merge_just_queued(event, how);
		return;
	}
	if (!event->sectors)
		return;
	is_request = how == JOINED_BACK && is_request_merge(event);
	io = is_request ? match_undispatched(event) : match_bio(event);
	if (!io) {
		orphan_count(event, ORPHAN_OF_QUEUE);
		io = io_create(event, STAGE_SUBMITTED);
	}
	if (is_request) {
		io->request.last_event_ns = event->tracker->now_ns;
		io->request.request_merges++;
	} else {
		count_merge(event, &io->request, io->request.parts, how);
	}
	merge_io(event, io, how);
}

void track_back_merge(const struct block_event *event)
{
	merge(event, JOINED_BACK);
}

void track_front_merge(const struct block_event *event)
{
	merge(event, JOINED_FRONT);
}
