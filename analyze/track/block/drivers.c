/*
 * What particular drivers and old kernels do differently. The handlers come here only after the
 * usual match has failed, or for a flush.
 */
#include "analyze/track/block/match.h"

/* A zone's size is a power of two. These limits are 4 MiB and 8 GiB, in sectors. */
#define MIN_ZONE_SECTORS (UINT64_C(1) << 13)
#define MAX_ZONE_SECTORS (UINT64_C(1) << 24)
/* bcache's data lies this far into its backing device, unless it was formatted otherwise. */
#define BCACHE_DATA_SECTOR 16

struct inflight_io *zone_match_append(const struct block_event *event, enum stage stage)
{
	struct block_event append = *event;

	if (event->op != OP_WRITE || !event->sectors)
		return NULL;
	for (uint64_t zone = MIN_ZONE_SECTORS; zone <= MAX_ZONE_SECTORS; zone *= 2) {
		struct inflight_io *io;

		append.sector = event->sector & ~(zone - 1);
		io = match_exact(&append, stage);
		if (io)
			return io;
	}
	return NULL;
}

struct inflight_io *zone_place_append(const struct block_event *event)
{
	struct inflight_io *io = zone_match_append(event, STAGE_SUBMITTED);

	if (!io || !io->request.parts || io->request.parts->bio->splits)
		return NULL;
	io->request.parts->sector = io->request.parts->bio->sector = event->sector;
	io_resize(io, event->sector, event->sectors);
	return io;
}

static bool may_be_bcache_on(const struct block_device *upper, const struct block_device *backing)
{
	if (upper->backing)
		return upper->backing == backing;
	return upper != backing && device_is_bio_based(upper->shared) && !upper->has_remapped &&
	       !upper->bio_ops_completed;
}

/* The C is not the backing disk's own, and must not make it look traced. */
static void move_completion(struct block_tracker *tracker, struct block_device *from,
			    struct block_device *to)
{
	if (!--from->tally.events[EVENT_COMPLETE] && !from->history.completions) {
		dispatcher_sync(tracker->dispatcher);
		from->shared->seen_kinds &= ~(1u << EVENT_COMPLETE);
	}
	to->tally.events[EVENT_COMPLETE]++;
	device_mark_seen(tracker, to, EVENT_COMPLETE);
}

struct inflight_io *bcache_match(const struct block_event *event, struct block_event *above)
{
	struct block_tracker *tracker = event->tracker;
	const struct event *raw = event->raw;

	if (raw->block.sector < BCACHE_DATA_SECTOR || raw->block.sector == UINT64_MAX ||
	    !(event->sectors || raw->categories & CATEGORY_FLUSH))
		return NULL;
	*above = *event;
	above->sector = event->sectors ? event->sector - BCACHE_DATA_SECTOR : 0;
	above->op = event->sectors ? event->op : OP_WRITE;
	for (size_t i = 0; i < MIN(tracker->device_count, MAX_SCANNED); i++) {
		struct inflight_io *io;

		above->device = tracker->devices[i];
		if (!may_be_bcache_on(above->device, event->device) ||
		    !(io = match_exact(above, STAGE_SUBMITTED)))
			continue;
		above->device->backing = event->device;
		move_completion(tracker, event->device, above->device);
		return io;
	}
	return NULL;
}

/* SCSI also reports no progress with an empty C, but then keeps the request. */
struct inflight_io *nvme_match_failover(const struct block_event *event)
{
	uint32_t kinds = kind_of(event->op, STAGE_IN_DEVICE) | kind_of(event->op, STAGE_WAITING);
	struct inflight_io *io =
		event->device->is_nvme_path ? match_at(event, event->sector, kinds) : NULL;

	for (struct part *part = io ? io->request.parts : NULL; part; part = part->next)
		tracked_bio(part->bio)->ends_upper = false;
	return io;
}

bool dm_repeats_completion(const struct block_event *event, struct inflight_io *io)
{
	const struct block_device *device = event->device;
	const struct request *request = &io->request;
	bool awaits_postflush = request->categories & CATEGORY_FUA && !device->has_fua &&
				!request->error && device->last_flush_ns < request->data_done_ns;

	if (!awaits_postflush || io->had_repeat)
		return false;
	/* An old kernel's trace of a partition has no flushes, and its one empty C is the last. */
	io->had_repeat =
		device_is_dm(device->shared) || device->has_remapped ||
		(device->has_flush_completions && !loss_is_evident(event->tracker, device));
	if (io->had_repeat)
		event->tracker->matched_id = request->id;
	return io->had_repeat;
}

void old_flush_end(struct block_tracker *tracker, struct block_device *device,
		   int64_t awaited_since_ns)
{
	uint64_t matched_id = tracker->matched_id;
	struct inflight_io *flush;

	if (device->has_flush_completions || device->last_flush_ns > awaited_since_ns)
		return;
	flush = io_at_start(range_find(&device->starts, 0, 0, kind_of(OP_FLUSH, STAGE_IN_DEVICE)));
	/* Only kernels before 4.8 mark a flush as a write. */
	if (!flush || !(flush->request.categories & CATEGORY_WRITE))
		return;
	flush->service_so_far_ns += tracker->now_ns - flush->request.last_issued_ns;
	flush->request.data_done_ns = device->last_flush_ns = tracker->now_ns;
	io_end(tracker, flush, OUTCOME_COMPLETED);
	tracker->matched_id = matched_id;
}
