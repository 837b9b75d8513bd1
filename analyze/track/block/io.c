/* Creates, moves, splits and joins the I/O in flight, with its bios and its counts of merges. */
#include "analyze/track/block/state.h"

void io_prepare_blanks(struct block_tracker *tracker)
{
	tracker->blank_request = (struct request){
		.process = registry_unknown_process(tracker->dispatcher),
		.queued_ns = TIME_ABSENT,
		.allocated_ns = TIME_ABSENT,
		.inserted_ns = TIME_ABSENT,
		.preflushed_ns = TIME_ABSENT,
		.issued_ns = TIME_ABSENT,
		.last_issued_ns = TIME_ABSENT,
		.data_done_ns = TIME_ABSENT,
		.ended_ns = TIME_ABSENT,
		.total_ns = TIME_ABSENT,
		.queue_ns = TIME_ABSENT,
		.service_ns = TIME_ABSENT,
		.flush_ns = TIME_ABSENT,
	};
	tracker->blank_bio = (struct bio){ .ended_ns = TIME_ABSENT, .below_ns = TIME_ABSENT };
}

/* Indexes an I/O whose request is filled in, and puts it before `place` in the order of age. */
static inline __attribute__((always_inline)) void
io_admit(struct block_device *device, struct inflight_io *io, struct list *place)
{
	struct request *request = &io->request;
	enum stage stage = request->stage;

	io->device = device;
	io->end.kind = 0;
	io->last_part = NULL;
	io->upper = NULL;
	io->service_so_far_ns = io->submitter_cpu = io->submitter_pid = 0;
	io->is_remainder = io->is_unplaced = io->has_unseen_part = false;
	io->was_passed_over = io->may_be_reordered = io->may_be_reissue = io->is_inserted =
		io->was_remapped = io->had_repeat = io->uses_flush = false;
	if (unlikely(request->categories & (CATEGORY_FLUSH | CATEGORY_FUA)) &&
	    stage != STAGE_REMAPPED) {
		io->uses_flush = true;
		list_insert_before(&device->flush_users, &io->flush_link);
	}
	range_add(&device->starts, &io->start, request->sector, request->sectors,
		  kind_of(request->op, stage));
	list_insert_before(place, &io->age);
	enter_stage(device, io, stage);
	if (unlikely(stage == STAGE_REMAPPED))
		device->remap_count++;
	device->in_flight++;
}

static inline __attribute__((always_inline)) struct inflight_io *
create(const struct block_event *event, enum stage stage)
{
	struct block_tracker *tracker = event->tracker;
	struct block_device *device = event->device;
	struct inflight_io *io = tracker_take(tracker, &tracker->ios);
	struct request *request = &io->request;

	*request = tracker->blank_request;
	request->id = tracker->matched_id = ++tracker->last_id;
	request->device = device->shared;
	request->sector = event->sector;
	request->sectors = event->sectors;
	request->categories = event->raw->categories;
	request->first_event_ns = request->last_event_ns = tracker->now_ns;
	request->queued_on_arrival = device->depth.queued;
	request->in_device_on_arrival = device->depth.in_device;
	request->op = event->op;
	request->stage = stage;
	io->named_sector = event->raw->block.sector;
	io_admit(device, io, stage == STAGE_REMAPPED ? &device->remaps : &device->by_age);
	return io;
}

struct inflight_io *io_create(const struct block_event *event, enum stage stage)
{
	return create(event, stage);
}

static inline struct tracked_bio *bio_create(const struct block_event *event,
					     const struct process *process, uint64_t id)
{
	struct block_tracker *tracker = event->tracker;
	struct tracked_bio *bio = tracker_take(tracker, &tracker->bios);

	bio->bio = tracker->blank_bio;
	bio->bio.device = event->device->shared;
	bio->bio.process = process;
	bio->bio.sector = event->sector;
	bio->bio.sectors = event->sectors;
	bio->bio.categories = event->raw->categories;
	bio->bio.queued_ns = tracker->now_ns;
	bio->bio.id = id;
	bio->bio.op = event->op;
	bio->first_part = (struct part){ NULL,           &bio->bio,    event->sector,
					 event->sectors, JOINED_FIRST, TIME_ABSENT };
	bio->open_parts = bio->references = 1;
	bio->open_below = bio->sectors_done_below = 0;
	bio->upper = NULL;
	bio->ends_upper = bio->was_passed_down = false;
	return bio;
}

static inline void publish_queued(const struct block_event *event, struct tracked_bio *bio)
{
	const struct dispatcher *dispatcher = event->tracker->dispatcher;

	if (unlikely(dispatcher->observer))
		dispatcher->observer->bio_queued(dispatcher->observer_arg, &bio->bio, event->raw);
	publish_bio(event->tracker, RECORD_BIO_QUEUED, &bio->bio);
}

static inline void hold_bio(struct inflight_io *io, struct tracked_bio *bio)
{
	io->request.queued_ns = bio->bio.queued_ns;
	io->request.parts = io->last_part = &bio->first_part;
	io->request.bios = 1;
}

struct tracked_bio *io_add_bio(const struct block_event *event, struct inflight_io *io)
{
	const struct request *request = &io->request;
	struct tracked_bio *bio = bio_create(event, request->process, request->id);

	bio->bio.origin = request->origin;
	bio->bio.categories = request->categories;
	bio->bio.queued_ns = request->first_event_ns;
	hold_bio(io, bio);
	publish_queued(event, bio);
	return bio;
}

struct inflight_io *io_create_queued(const struct block_event *event, const struct process *process)
{
	struct inflight_io *io = create(event, STAGE_SUBMITTED);
	struct tracked_bio *bio = bio_create(event, process, io->request.id);

	io->request.process = process;
	hold_bio(io, bio);
	publish_queued(event, bio);
	return io;
}

struct tracked_bio *bio_queue_alone(const struct block_event *event, const struct process *process)
{
	struct tracked_bio *bio = bio_create(event, process, ++event->tracker->last_id);

	publish_queued(event, bio);
	return bio;
}

struct inflight_io *io_create_for(const struct block_event *event, struct tracked_bio *bio)
{
	struct inflight_io *io = io_create(event, STAGE_SUBMITTED);

	io->request.id = event->tracker->matched_id = bio->bio.id;
	event->tracker->last_id--;
	io->request.process = bio->bio.process;
	io->request.first_event_ns = bio->bio.queued_ns;
	hold_bio(io, bio);
	return io;
}

void io_expect(struct inflight_io *io, uint64_t sector, uint32_t sectors)
{
	struct block_device *device = io->device;
	bool keeps_end = io->end.kind && sectors && io->end.sector == sector + sectors;

	range_move(&device->starts, &io->start, sector, sectors, io->start.kind);
	if (keeps_end)
		return;
	if (io->end.kind)
		range_remove(&device->ends, &io->end);
	index_end(device, io);
}

void io_resize(struct inflight_io *io, uint64_t sector, uint32_t sectors)
{
	io->request.sector = sector;
	io->request.sectors = sectors;
	io_expect(io, sector, sectors);
}

void io_index_ends(struct block_device *device)
{
	device->indexes_ends = true;
	list_for_each(link, &device->by_age)
		index_end(device, io_by_age(link));
}

void io_mark_unplaced(struct inflight_io *io)
{
	if (!io->is_unplaced)
		list_insert_before(&io->device->unplaced_merges, &io->unplaced_link);
	io->is_unplaced = true;
}

/* Returns the piece of `part` from `sector` on. */
static struct part *cut_part(struct block_tracker *tracker, struct part *part, uint64_t sector)
{
	struct part *rest = tracker_take(tracker, &tracker->parts);
	uint32_t front_sectors = sector - part->sector;

	*rest = (struct part){ NULL,         part->bio,  sector, part->sectors - front_sectors,
			       JOINED_FIRST, TIME_ABSENT };
	part->sectors = front_sectors;
	tracked_bio(part->bio)->open_parts++;
	part->bio->splits++;
	return rest;
}

/* Shares the parts of `front` between it and `rest`. */
static void share_parts(struct block_tracker *tracker, struct inflight_io *front,
			struct inflight_io *rest)
{
	struct part *part = front->request.parts, *next;
	uint64_t sector = rest->request.sector;
	bool cut = false;

	front->request.parts = front->last_part = NULL;
	front->request.bios = 0;
	for (; part; part = next) {
		next = part->next;
		if (!cut && part->sector < sector && sector - part->sector < part->sectors) {
			io_append_part(rest, cut_part(tracker, part, sector));
			cut = true;
		}
		io_append_part(part->sector < sector ? front : rest, part);
	}
}

static void find_owner(struct request *request)
{
	/* Time already spent in the device or on a flush must stay within its total. */
	if (request->issued_ns != TIME_ABSENT || request->preflushed_ns != TIME_ABSENT)
		return;
	for (const struct part *part = request->parts; part; part = part->next) {
		if (part == request->parts || part->bio->queued_ns < request->queued_ns) {
			request->queued_ns = part->bio->queued_ns;
			request->process = part->bio->process;
			request->origin = part->bio->origin;
		}
	}
	request->allocated_ns = request->allocated_ns == TIME_ABSENT
					? TIME_ABSENT
					: MAX(request->allocated_ns, request->queued_ns);
	request->inserted_ns = request->inserted_ns == TIME_ABSENT
				       ? TIME_ABSENT
				       : MAX(request->inserted_ns, request->allocated_ns);
}

static void uncount_merge(struct inflight_io *io)
{
	struct request *request = &io->request;
	uint32_t *counts[] = { &request->silent_merges, &request->back_merges,
			       &request->front_merges, &request->request_merges };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (*counts[i]) {
			--*counts[i];
			return;
		}
	}
	io->device->merges_owed[request->op] += io->device->has_ambiguous_merges;
}

void io_unmark_unplaced(struct inflight_io *io)
{
	list_remove(&io->unplaced_link);
	io->is_unplaced = false;
	uncount_merge(io);
}

struct inflight_io *io_split(struct block_tracker *tracker, struct inflight_io *io,
			     uint32_t front_sectors)
{
	struct inflight_io *rest = tracker_take(tracker, &tracker->ios);
	struct request *request = &rest->request;

	*request = io->request;
	request->id = ++tracker->last_id;
	request->sector = io->start.sector + front_sectors;
	request->sectors = io->start.sectors - front_sectors;
	request->parts = NULL;
	request->bios = request->sectors_done = request->requeues = 0;
	request->back_merges = request->front_merges = request->request_merges =
		request->silent_merges = 0;
	io_admit(io->device, rest, io->age.next);
	rest->has_unseen_part = io->has_unseen_part;
	rest->named_sector = request->sector;
	rest->submitter_pid = io->submitter_pid;
	rest->submitter_cpu = io->submitter_cpu;
	rest->may_be_reordered = io->may_be_reordered;
	share_parts(tracker, io, rest);
	/* The kernel splits only bios, so this cut undoes a merge that we wrongly counted. */
	if (unlikely(request->stage == STAGE_WAITING)) {
		uncount_merge(io);
		find_owner(&io->request);
		find_owner(request);
	}
	io_resize(io, io->start.sector, front_sectors);
	tracker->matched_id = io->request.id;
	publish_link(tracker, RECORD_REQUEST_SPLIT, io->request.id, request->id);
	return rest;
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
	return (uint64_t)a_ns < (uint64_t)b_ns ? a_ns : b_ns; /* absent is the largest */
}

void io_absorb(struct block_tracker *tracker, struct inflight_io *io, struct inflight_io *other)
{
	struct request *request = &io->request;
	const struct request *absorbed = &other->request;

	if (earlier(request->queued_ns, absorbed->queued_ns) != request->queued_ns) {
		request->queued_ns = absorbed->queued_ns;
		request->process = absorbed->process;
		request->origin = absorbed->origin;
	}
	request->allocated_ns = earlier(request->allocated_ns, absorbed->allocated_ns);
	request->first_event_ns = MIN(request->first_event_ns, absorbed->first_event_ns);
	request->last_event_ns = tracker->now_ns;
	request->bios += absorbed->bios;
	request->back_merges += absorbed->back_merges;
	request->front_merges += absorbed->front_merges;
	request->request_merges += absorbed->request_merges;
	request->silent_merges += absorbed->silent_merges;
	request->requeues += absorbed->requeues;
	io->has_unseen_part |= other->has_unseen_part || !absorbed->parts || !request->parts;
	io->may_be_reordered |= other->may_be_reordered;
	if (absorbed->parts) {
		*(io->last_part ? &io->last_part->next : &request->parts) = absorbed->parts;
		io->last_part = other->last_part;
	}
	tracker->matched_id = request->id;
	publish_link(tracker, RECORD_REQUEST_MERGED, absorbed->id, request->id);
	io_free(tracker, other);
}
