/*
 * Tracks A, which links I/O to the bio above it in a stack of devices. A remap stays in flight
 * until its Q comes.
 */
#include "analyze/track/block/match.h"

/* A remap to a device that is not traced never gets its Q, so their number is limited. */
#define MAX_UNCLAIMED 16384
#define EXTENDED_MAJOR 259 /* NVMe, and partitions past their disk's own minors */
#define MINORS_PER_DISK 16

/* The trace does not say whether a remap's source is a partition, but device numbers do. */
static bool is_partition_remap(const struct block_event *event, const struct block_device *from,
			       const struct block_device *to, uint64_t from_sector)
{
	uint32_t source = from->shared->number, target = to->shared->number;

	if (from->shared->disk || from == to ||
	    (from == event->device && !(event->raw->flags & EVENT_FS_UNKNOWN)))
		return true;
	if (device_is_traced(from->shared) || event->sector <= from_sector ||
	    device_is_dm(from->shared))
		return false;
	if (device_major(source) == EXTENDED_MAJOR)
		return true;
	return device_major(source) == device_major(target) && device_major(source) != MD_MAJOR &&
	       source > target && source - target < MINORS_PER_DISK &&
	       !(device_is_bio_based(to->shared) && device_saw(to->shared, EVENT_COMPLETE));
}

/*
 * Of equal ranges on the device above, this picks the oldest that has not been remapped yet. If all
 * have been, as for a mirror's second leg, it picks the newest.
 */
static struct inflight_io *choose_upper(const struct range_node *oldest)
{
	const struct list *peer = oldest->same_range.previous;

	for (int i = 0; i < 64 && peer != &oldest->same_range; i++, peer = peer->previous)
		if (io_in_range(peer)->was_remapped || io_in_range(peer->previous)->was_remapped)
			break;
	return io_in_range(peer);
}

static struct inflight_io *find_upper(const struct block_event *event, struct block_device *from,
				      uint64_t sector)
{
	uint32_t kinds = kind_of(event->op, STAGE_SUBMITTED) | kind_of(event->op, STAGE_WAITING) |
			 kind_of(event->op, STAGE_IN_DEVICE);
	struct range_node *node = range_find(&from->starts, sector, event->sectors, kinds);

	if (!node)
		node = range_next_at(&from->starts, NULL, sector, kinds);
	return node ? choose_upper(node) : match_containing(from, event->op, sector);
}

static struct inflight_io *find_pending(const struct block_device *device,
					const struct block_event *event, uint64_t sector)
{
	if (!device->remap_count)
		return NULL;
	return io_at_start(range_find(&device->starts, sector, event->sectors,
				      kind_of(event->op, STAGE_REMAPPED)));
}

static void take_from_upper(const struct block_event *event, struct inflight_io *pending,
			    struct block_device *from, uint64_t from_sector)
{
	struct inflight_io *upper = find_upper(event, from, from_sector);
	const struct bio *bio;

	from->has_remapped = true;
	if (unlikely(from->shared->lacks_remaps)) {
		dispatcher_sync(event->tracker->dispatcher);
		from->shared->lacks_remaps = false;
	}
	pending->request.origin.upper = pending->top = from->shared;
	pending->top_sector = from_sector;
	if (!upper)
		return;
	upper->was_remapped = true;
	upper->is_remainder = false;
	pending->request.origin.upper_id = upper->request.id;
	pending->request.process = upper->request.process;
	if (!upper->request.parts)
		return;
	bio = upper->request.parts->bio;
	pending->upper = tracked_bio(bio);
	pending->upper->references++;
	pending->upper_sector = from_sector;
	if (bio->top) {
		pending->top = bio->top;
		pending->top_sector = bio->top_sector + (from_sector - bio->sector);
	}
}

/* The new I/O takes the id and origin of `earlier`, which is about to be freed. */
static void inherit(struct block_tracker *tracker, struct inflight_io *io,
		    const struct inflight_io *earlier)
{
	io->request.id = tracker->matched_id = earlier->request.id;
	io->request.origin = earlier->request.origin;
	io->request.process = earlier->request.process;
	tracker->last_id--;
}

/* A volume on a partition is remapped twice: to the partition, and from there to the disk. */
static void pass_through_partition(const struct block_event *event, struct inflight_io *pending,
				   struct block_device *partition, uint64_t from_sector)
{
	struct inflight_io *earlier = find_pending(partition, event, from_sector);
	struct device *disk = event->device->shared;

	if (!earlier)
		earlier = find_pending(event->device, event, from_sector);
	if (earlier && earlier != pending && !earlier->request.origin.partition) {
		inherit(event->tracker, pending, earlier);
		pending->top = earlier->top;
		pending->top_sector = earlier->top_sector;
		pending->upper = earlier->upper;
		pending->upper_sector = earlier->upper_sector;
		earlier->upper = NULL;
		io_free(event->tracker, earlier);
	}
	pending->request.origin.partition = partition->shared;
	if (partition != event->device && !partition->shared->disk) {
		dispatcher_sync(event->tracker->dispatcher);
		partition->shared->disk = disk;
		partition->may_have_origin = true;
		partition->shared->next_partition = disk->first_partition;
		disk->first_partition = partition->shared;
	}
}

void track_remap(const struct block_event *event)
{
	struct remap remap = event_remap(event->raw);
	struct block_device *from, *to;
	struct block_event arrival = *event;
	struct inflight_io *pending;
	bool is_partition;

	if (event->raw->payload_bytes < REMAP_PAYLOAD_BYTES)
		return;
	from = tracker_device(event->tracker, remap.from_device);
	to = tracker_device(event->tracker, remap.to_device);
	if (!from || !to)
		return;
	is_partition = is_partition_remap(event, from, to, remap.from_sector);
	arrival.device = to;
	if (to->remap_count >= MAX_UNCLAIMED)
		io_free(event->tracker, io_by_age(to->remaps.next));
	pending = io_create(&arrival, STAGE_REMAPPED);
	pending->top = NULL;
	pending->top_sector = 0;
	if (is_partition)
		pass_through_partition(&arrival, pending, from, remap.from_sector);
	else
		take_from_upper(event, pending, from, remap.from_sector);
}

static bool has_in_flight(const struct block_device *device, enum op op)
{
	int scanned = 0;

	list_for_each(link, &device->by_age)
		if (io_by_age(link)->request.op == op || ++scanned == MAX_SCANNED)
			return true;
	return false;
}

/*
 * bcache, and dm-crypt before Linux 5.18, emit no remap. Nobody else can use the device beneath
 * them, so its I/O comes from above if such I/O is open there. Returns that device, or NULL.
 */
static const struct device *find_holder(struct block_tracker *tracker, const struct device *lower,
					enum op op)
{
	struct device *holder =
		map_get(&tracker->dispatcher->registry.device_by_number, lower->holder);

	if (!lower->holder || !holder || holder->index >= tracker->device_count ||
	    device_major(holder->number) == MD_MAJOR ||
	    tracker->devices[holder->index]->has_remapped ||
	    !has_in_flight(tracker->devices[holder->index], op))
		return NULL;
	if (!holder->lacks_remaps) {
		dispatcher_sync(tracker->dispatcher);
		holder->lacks_remaps = true;
	}
	return holder;
}

static struct inflight_io *arrive_from_holder(const struct block_event *event)
{
	const struct device *holder = find_holder(event->tracker, event->device->shared, event->op);
	struct inflight_io *io;

	if (!holder)
		return NULL;
	io = io_create(event, STAGE_SUBMITTED);
	io->request.origin.upper = holder;
	io->request.process = registry_process(event->tracker->dispatcher, event->raw->pid);
	io_add_bio(event, io);
	return io;
}

static struct inflight_io *claim(const struct block_event *event, struct inflight_io *pending)
{
	struct block_tracker *tracker = event->tracker;
	struct inflight_io *io = io_create(event, STAGE_SUBMITTED);
	struct request *request = &io->request;
	struct tracked_bio *bio;

	inherit(tracker, io, pending);
	if (!request->origin.upper && request->origin.partition &&
	    request->origin.partition->holder)
		request->origin.upper = find_holder(tracker, request->origin.partition, event->op);
	/* blktrace on a partition files the events under the partition itself. */
	if (request->origin.partition == request->device)
		request->origin.partition = NULL;
	if (request->process == registry_unknown_process(tracker->dispatcher))
		request->process = registry_process(tracker->dispatcher, event->raw->pid);
	if (event->raw->kind != EVENT_QUEUE) {
		request->first_event_ns = pending->request.first_event_ns;
		request->categories = pending->request.categories;
	}
	bio = io_add_bio(event, io);
	bio->bio.top = pending->top;
	bio->bio.top_sector = pending->top_sector;
	if (pending->upper) {
		bio->upper = pending->upper;
		bio->bio.owner = bio->upper->bio.owner ?: bio->bio.owner;
		bio->upper_sector = pending->upper_sector;
		if (!bio->upper->open_below++)
			bio->upper->below_since_ns = request->queued_ns;
		pending->upper = NULL;
	}
	io_free(tracker, pending);
	return io;
}

/* An older remap of this range whose Q was lost must not give its origin to a new bio. */
static struct inflight_io *find_fresh_pending(const struct block_event *event,
					      const struct block_device *device)
{
	struct inflight_io *pending;

	while ((pending = find_pending(device, event, event->sector)) &&
	       !list_is_empty(&pending->start.same_range) &&
	       loss_is_overdue(event->tracker, pending))
		io_free(event->tracker, pending);
	return pending;
}

struct inflight_io *remap_arrive(const struct block_event *event)
{
	struct inflight_io *pending = find_fresh_pending(event, event->device);

	if (!pending && event->device->shared->disk)
		pending = find_fresh_pending(
			event, event->tracker->devices[event->device->shared->disk->index]);
	return pending ? claim(event, pending) : arrive_from_holder(event);
}

/* Multipath keeps the sector. */
static bool is_to_nvme_path(const struct block_event *event, const struct inflight_io *pending)
{
	return pending->upper_sector == event->sector &&
	       device_major(pending->request.origin.upper->number) != MD_MAJOR;
}

/* If the device above has completions of its own, it clones bios, and this one's Q was lost. */
static bool is_passed_down(const struct block_event *event, const struct device *upper)
{
	return device_is_bio_based(upper) && !device_is_dm(upper) &&
	       !(event->tracker->devices[upper->index]->bio_ops_completed & ~(1u << OP_FLUSH)) &&
	       (device_major(upper->number) == MD_MAJOR ||
		!loss_is_evident(event->tracker, event->device));
}

struct inflight_io *remap_adopt(const struct block_event *event, bool same_bio)
{
	struct inflight_io *pending = op_has_bios(event->op)
					      ? find_fresh_pending(event, event->device)
					      : NULL,
			   *io;

	if (!pending || !pending->request.origin.upper)
		return NULL;
	same_bio &= pending->upper != NULL;
	if (same_bio && is_to_nvme_path(event, pending))
		event->device->is_nvme_path = true;
	else
		same_bio = same_bio && is_passed_down(event, pending->request.origin.upper);
	if (pending->upper)
		device_mark_seen(event->tracker, event->device, EVENT_QUEUE);
	io = claim(event, pending);
	tracked_bio(io->request.parts->bio)->ends_upper = same_bio;
	return io;
}

struct inflight_io *remap_adopt_longer(const struct block_event *event, uint32_t front_sectors)
{
	struct range_node *node = range_next_at(&event->device->starts, NULL, event->sector,
						kind_of(event->op, STAGE_REMAPPED));
	struct block_event whole = *event;

	if (!node || node->sectors <= front_sectors)
		return NULL;
	whole.sectors = node->sectors;
	return remap_adopt(&whole, true);
}

void remap_stop_clock_below(struct block_tracker *tracker, struct tracked_bio *upper)
{
	upper->bio.below_ns = MAX(upper->bio.below_ns, 0) + tracker->now_ns - upper->below_since_ns;
}

static void complete_piece(struct block_tracker *tracker, struct inflight_io *io, int16_t error)
{
	device_mark_seen(tracker, io->device, EVENT_COMPLETE);
	io->request.sectors_done = io->request.sectors;
	io->request.data_done_ns = tracker->now_ns;
	io->request.error = error;
	io_end(tracker, io, OUTCOME_COMPLETED);
}

/* md's own splits have no X, so a piece is known to be done only when all of the bio is. */
static void complete_pieces(struct block_tracker *tracker, struct tracked_bio *upper, int16_t error)
{
	uint64_t sector = upper->bio.sector;
	struct inflight_io *io;

	while (upper->open_parts && (io = match_piece(tracker, &upper->bio, sector))) {
		sector += io->start.sectors;
		complete_piece(tracker, io, error);
	}
}

/* A bio that was passed down has no C above, and ends when it does beneath. */
static void complete_upper(struct block_tracker *tracker, const struct tracked_bio *bio)
{
	struct tracked_bio *upper = bio->upper;
	struct inflight_io *io;

	if (!tracker->devices[bio->bio.device->index]->is_nvme_path) {
		upper->sectors_done_below += bio->bio.sectors;
		upper->was_passed_down |= bio->ends_upper;
		if (upper->was_passed_down && upper->sectors_done_below >= upper->bio.sectors)
			complete_pieces(tracker, upper, bio->bio.error);
	} else if (bio->ends_upper && (io = match_piece(tracker, &upper->bio, bio->upper_sector))) {
		complete_piece(tracker, io, bio->bio.error);
	}
}

void remap_leave_upper(struct block_tracker *tracker, struct tracked_bio *bio)
{
	struct tracked_bio *upper = bio->upper;

	if (!--upper->open_below && upper->open_parts)
		remap_stop_clock_below(tracker, upper);
	if (upper->open_parts && bio->bio.outcome == OUTCOME_COMPLETED)
		complete_upper(tracker, bio);
	bio_release(tracker, upper);
}
