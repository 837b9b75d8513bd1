#include "analyze/track/block/remap.h"

#include "analyze/track/block/match.h"
#include "analyze/track/block/roster.h"
#include "analyze/track/block/steps.h"

/* A remap to a device that is not traced is never claimed. */
#define MAX_UNCLAIMED 16384
#define MD_MAJOR 9
#define EXTENDED_MAJOR 259 /* NVMe, and partitions past their disk's own minors */
#define MINORS_PER_DISK 16

/* The trace does not say whether a remap's source is a partition, but device numbers do. */
static bool is_partition_remap(const struct step *step, const struct tracked_device *from,
			       const struct tracked_device *to, uint64_t from_sector)
{
	uint32_t source = from->device.number, target = to->device.number;

	if (from->device.disk || from == to ||
	    (from == step->device && !(step->event->flags & EVENT_FS_UNKNOWN)))
		return true;
	if (device_is_traced(&from->device) || step->sector <= from_sector ||
	    !strncmp(from->device.kernel_name, "dm-", 3))
		return false;
	if (device_major(source) == EXTENDED_MAJOR)
		return true;
	return device_major(source) == device_major(target) && device_major(source) != MD_MAJOR &&
	       source > target && source - target < MINORS_PER_DISK &&
	       !(device_is_bio_based(&to->device) && device_saw(&to->device, EVENT_COMPLETE));
}

/*
 * Of equal ranges above, the oldest that has not gone down yet; or the
 * latest that has, for a mirror.
 */
static struct entry *choose_twin(const struct range_node *oldest)
{
	const struct list *twin = oldest->twins.previous;

	for (int i = 0; i < 64 && twin != &oldest->twins; i++, twin = twin->previous)
		if (entry_at_start(range_twin(twin))->was_remapped ||
		    entry_at_start(range_twin(twin->previous))->was_remapped)
			break;
	return entry_at_start(range_twin(twin));
}

static struct entry *find_upper(const struct step *step, struct tracked_device *from,
				uint64_t sector)
{
	uint32_t kinds = kind_of(step->op, STAGE_SUBMITTED) | kind_of(step->op, STAGE_WAITING) |
			 kind_of(step->op, STAGE_IN_DEVICE);
	struct range_node *node = range_find(&from->starts, sector, step->sectors, kinds);

	if (!node)
		node = range_next_at(&from->starts, NULL, sector, kinds);
	return node ? choose_twin(node) : match_containing(from, step->op, sector);
}

static struct entry *find_pending(const struct tracked_device *device, const struct step *step,
				  uint64_t sector)
{
	if (!device->remap_count)
		return NULL;
	return entry_at_start(range_find(&device->starts, sector, step->sectors,
					 kind_of(step->op, STAGE_REMAPPED)));
}

static void take_from_upper(const struct step *step, struct entry *pending,
			    struct tracked_device *from, uint64_t from_sector)
{
	struct entry *upper = find_upper(step, from, from_sector);
	const struct bio *bio;

	pending->request.origin.upper = pending->top = &from->device;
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

/* An entry just made stands for one that is about to be freed, and gives back its own id. */
static void succeed(struct tracker *tracker, struct entry *entry, const struct entry *earlier)
{
	entry->request.id = tracker->subject_id = earlier->request.id;
	entry->request.origin = earlier->request.origin;
	entry->request.process = earlier->request.process;
	tracker->last_id--;
}

/* A volume on a partition is remapped twice: to the partition, and from there to the disk. */
static void pass_through_partition(const struct step *step, struct entry *pending,
				   struct tracked_device *partition, uint64_t from_sector)
{
	struct entry *earlier = find_pending(partition, step, from_sector);
	struct device *disk = &step->device->device;

	if (!earlier)
		earlier = find_pending(step->device, step, from_sector);
	if (earlier && earlier != pending && !earlier->request.origin.partition) {
		succeed(step->tracker, pending, earlier);
		pending->top = earlier->top;
		pending->top_sector = earlier->top_sector;
		pending->upper = earlier->upper;
		pending->upper_sector = earlier->upper_sector;
		earlier->upper = NULL;
		entry_free(step->tracker, earlier);
	}
	pending->request.origin.partition = &partition->device;
	if (partition != step->device && !partition->device.disk) {
		tracker_sync(step->tracker);
		partition->device.disk = disk;
		partition->device.next_partition = disk->first_partition;
		disk->first_partition = &partition->device;
	}
}

void step_remap(const struct step *step)
{
	struct remap remap = event_remap(step->event);
	struct tracked_device *from, *to;
	struct step arrival = *step;
	struct entry *pending;
	bool is_partition;

	if (step->event->payload_bytes < REMAP_PAYLOAD_BYTES)
		return;
	from = roster_device(step->tracker, remap.from_device);
	to = roster_device(step->tracker, remap.to_device);
	if (!from || !to)
		return;
	is_partition = is_partition_remap(step, from, to, remap.from_sector);
	arrival.device = to;
	if (to->remap_count >= MAX_UNCLAIMED)
		entry_free(step->tracker, entry_by_age(to->remaps.next));
	pending = entry_create(&arrival, STAGE_REMAPPED);
	pending->top = NULL;
	pending->top_sector = 0;
	if (is_partition)
		pass_through_partition(&arrival, pending, from, remap.from_sector);
	else
		take_from_upper(step, pending, from, remap.from_sector);
}

static struct entry *claim(const struct step *step, struct entry *pending)
{
	struct tracker *tracker = step->tracker;
	struct entry *entry = entry_create(step, STAGE_SUBMITTED);
	struct request *request = &entry->request;
	struct tracked_bio *bio;

	succeed(tracker, entry, pending);
	/* blktrace on a partition files the events under the partition itself. */
	if (request->origin.partition == request->device)
		request->origin.partition = NULL;
	if (request->process == roster_unknown_process(tracker))
		request->process = roster_process(tracker, step->event->pid);
	if (step->event->kind != EVENT_QUEUE) {
		request->first_event_ns = pending->request.first_event_ns;
		request->categories = pending->request.categories;
	}
	bio = entry_add_bio(step, entry);
	bio->bio.top = pending->top;
	bio->bio.top_sector = pending->top_sector;
	if (pending->upper) {
		bio->upper = pending->upper;
		bio->upper_sector = pending->upper_sector;
		if (!bio->upper->open_below++)
			bio->upper->below_since_ns = request->queued_ns;
		pending->upper = NULL;
	}
	entry_free(tracker, pending);
	return entry;
}

/* An older twin whose Q was lost must not lend its origin to a new bio. */
static struct entry *find_fresh_pending(const struct step *step,
					const struct tracked_device *device)
{
	struct entry *pending;

	while ((pending = find_pending(device, step, step->sector)) &&
	       !list_is_empty(&pending->start.twins) && loss_is_overdue(step->tracker, pending))
		entry_free(step->tracker, pending);
	return pending;
}

struct entry *remap_arrive(const struct step *step)
{
	struct entry *pending = find_fresh_pending(step, step->device);

	if (!pending && step->device->device.disk)
		pending = find_fresh_pending(step, tracked_device(step->device->device.disk));
	return pending ? claim(step, pending) : NULL;
}

struct entry *remap_adopt(const struct step *step, bool same_bio)
{
	struct entry *pending =
			     op_has_bios(step->op) ? find_fresh_pending(step, step->device) : NULL,
		     *entry;

	if (!pending || !pending->request.origin.upper)
		return NULL;
	/* Multipath moves no sector. Anywhere else a Q belongs here, and was lost. */
	same_bio &= pending->upper && pending->upper_sector == step->sector;
	if (pending->upper)
		device_imply(step->tracker, step->device, EVENT_QUEUE);
	entry = claim(step, pending);
	tracked_bio(entry->request.parts->bio)->ends_upper = same_bio;
	return entry;
}

struct entry *remap_adopt_longer(const struct step *step, uint32_t front_sectors)
{
	struct range_node *node = range_next_at(&step->device->starts, NULL, step->sector,
						kind_of(step->op, STAGE_REMAPPED));
	struct step whole = *step;

	if (!node || node->sectors <= front_sectors)
		return NULL;
	whole.sectors = node->sectors;
	return remap_adopt(&whole, true);
}

void remap_stop_clock_below(struct tracker *tracker, struct tracked_bio *upper)
{
	upper->bio.below_ns = MAX(upper->bio.below_ns, 0) + tracker->now_ns - upper->below_since_ns;
}

static void complete_upper(struct tracker *tracker, const struct tracked_bio *bio)
{
	struct entry *entry = match_piece(&bio->upper->bio, bio->upper_sector);

	if (!entry)
		return;
	device_imply(tracker, entry_device(entry), EVENT_COMPLETE);
	entry->request.sectors_done = entry->request.sectors;
	entry->request.data_done_ns = tracker->now_ns;
	entry->request.error = bio->bio.error;
	entry_end(tracker, entry, OUTCOME_COMPLETED);
}

void remap_leave_upper(struct tracker *tracker, struct tracked_bio *bio)
{
	struct tracked_bio *upper = bio->upper;

	if (!--upper->open_below && upper->open_parts)
		remap_stop_clock_below(tracker, upper);
	if (bio->ends_upper && upper->open_parts && bio->bio.outcome == OUTCOME_COMPLETED)
		complete_upper(tracker, bio);
	bio_release(tracker, upper);
}
