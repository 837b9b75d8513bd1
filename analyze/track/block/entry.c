#include "analyze/track/block/entry.h"

#include "analyze/track/block/roster.h"

void entry_prepare_blanks(struct tracker *tracker)
{
	tracker->blank_request = (struct request){
		.process = roster_unknown_process(tracker),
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

static inline void index_end(struct tracked_device *device, struct entry *entry)
{
	if (device->indexes_ends && entry->request.stage == STAGE_WAITING && entry->start.sectors)
		range_add(&device->ends, &entry->end, entry->start.sector + entry->start.sectors, 0,
			  entry->start.kind);
}

static inline void enter_stage(struct tracked_device *device, struct entry *entry, enum stage stage)
{
	entry->request.stage = stage;
	device->device.queued += stage == STAGE_WAITING || stage == STAGE_FLUSHING;
	device->device.in_device += stage == STAGE_IN_DEVICE;
	index_end(device, entry);
}

static inline void leave_stage(struct tracked_device *device, struct entry *entry)
{
	enum stage stage = entry->request.stage;

	device->device.queued -= stage == STAGE_WAITING || stage == STAGE_FLUSHING;
	device->device.in_device -= stage == STAGE_IN_DEVICE;
	if (entry->end.kind)
		range_remove(&device->ends, &entry->end);
}

void entry_admit(struct tracked_device *device, struct entry *entry, struct list *place)
{
	struct request *request = &entry->request;

	entry->end.kind = 0;
	entry->last_part = NULL;
	entry->upper = NULL;
	entry->service_so_far_ns = entry->submitter_pid = 0;
	entry->is_remainder = entry->is_stray = entry->has_unseen_part = false;
	entry->was_passed_over = entry->may_have_passed = entry->may_be_reissue =
		entry->is_inserted = entry->was_remapped = false;
	range_add(&device->starts, &entry->start, request->sector, request->sectors,
		  kind_of(request->op, request->stage));
	list_insert_before(place, &entry->age);
	enter_stage(device, entry, request->stage);
	if (unlikely(request->stage == STAGE_REMAPPED))
		device->remap_count++;
	device->in_flight++;
}

struct entry *entry_create(const struct step *step, enum stage stage)
{
	struct tracker *tracker = step->tracker;
	struct tracked_device *device = step->device;
	struct entry *entry = tracker_take(tracker, &tracker->entries);
	struct request *request = &entry->request;

	*request = tracker->blank_request;
	request->id = tracker->subject_id = ++tracker->last_id;
	request->device = &device->device;
	request->sector = step->sector;
	request->sectors = step->sectors;
	request->categories = step->event->categories;
	request->first_event_ns = request->last_event_ns = tracker->now_ns;
	request->queued_on_arrival = device->device.queued;
	request->in_device_on_arrival = device->device.in_device;
	request->op = step->op;
	request->stage = stage;
	entry->named_sector = step->event->block.sector;
	entry_admit(device, entry, stage == STAGE_REMAPPED ? &device->remaps : &device->by_age);
	return entry;
}

static inline struct tracked_bio *bio_create(const struct step *step, const struct process *process,
					     uint64_t id)
{
	struct tracker *tracker = step->tracker;
	struct tracked_bio *bio = tracker_take(tracker, &tracker->bios);

	bio->bio = tracker->blank_bio;
	bio->bio.device = &step->device->device;
	bio->bio.process = process;
	bio->bio.sector = step->sector;
	bio->bio.sectors = step->sectors;
	bio->bio.categories = step->event->categories;
	bio->bio.queued_ns = tracker->now_ns;
	bio->bio.id = id;
	bio->bio.op = step->op;
	bio->first_part = (struct part){ NULL,          &bio->bio,    step->sector,
					 step->sectors, JOINED_FIRST, TIME_ABSENT };
	bio->open_parts = bio->references = 1;
	bio->open_below = 0;
	bio->upper = NULL;
	bio->ends_upper = false;
	return bio;
}

static inline void hold_bio(struct entry *entry, struct tracked_bio *bio)
{
	entry->request.queued_ns = bio->bio.queued_ns;
	entry->request.parts = entry->last_part = &bio->first_part;
	entry->request.bios = 1;
}

struct tracked_bio *entry_add_bio(const struct step *step, struct entry *entry)
{
	const struct request *request = &entry->request;
	struct tracked_bio *bio = bio_create(step, request->process, request->id);

	bio->bio.origin = request->origin;
	bio->bio.categories = request->categories;
	bio->bio.queued_ns = request->first_event_ns;
	hold_bio(entry, bio);
	tracker_tell(step->tracker, bio_queued, &bio->bio);
	publish_bio(step->tracker, RECORD_BIO_QUEUED, &bio->bio);
	return bio;
}

struct tracked_bio *bio_queue_alone(const struct step *step, const struct process *process)
{
	struct tracked_bio *bio = bio_create(step, process, ++step->tracker->last_id);

	tracker_tell(step->tracker, bio_queued, &bio->bio);
	publish_bio(step->tracker, RECORD_BIO_QUEUED, &bio->bio);
	return bio;
}

struct entry *entry_create_for(const struct step *step, struct tracked_bio *bio)
{
	struct entry *entry = entry_create(step, STAGE_SUBMITTED);

	entry->request.id = step->tracker->subject_id = bio->bio.id;
	step->tracker->last_id--;
	entry->request.process = bio->bio.process;
	entry->request.first_event_ns = bio->bio.queued_ns;
	hold_bio(entry, bio);
	return entry;
}

void entry_advance(struct tracker *tracker, struct entry *entry, enum stage stage)
{
	struct tracked_device *device = entry_device(entry);

	leave_stage(device, entry);
	range_move(&device->starts, &entry->start, entry->start.sector, entry->start.sectors,
		   kind_of(entry->request.op, stage));
	enter_stage(device, entry, stage);
	entry->request.last_event_ns = tracker->now_ns;
	entry->is_remainder = entry->is_inserted = entry->was_passed_over = false;
	tracker->subject_id = entry->request.id;
}

void entry_expect(struct entry *entry, uint64_t sector, uint32_t sectors)
{
	struct tracked_device *device = entry_device(entry);
	bool keeps_end = entry->end.kind && sectors && entry->end.sector == sector + sectors;

	range_move(&device->starts, &entry->start, sector, sectors, entry->start.kind);
	if (keeps_end)
		return;
	if (entry->end.kind)
		range_remove(&device->ends, &entry->end);
	index_end(device, entry);
}

void entry_resize(struct entry *entry, uint64_t sector, uint32_t sectors)
{
	entry->request.sector = sector;
	entry->request.sectors = sectors;
	entry_expect(entry, sector, sectors);
}

void entry_index_ends(struct tracked_device *device)
{
	device->indexes_ends = true;
	list_for_each(link, &device->by_age)
		index_end(device, entry_by_age(link));
}

void entry_free(struct tracker *tracker, struct entry *entry)
{
	struct tracked_device *device = entry_device(entry);

	leave_stage(device, entry);
	range_remove(&device->starts, &entry->start);
	list_remove(&entry->age);
	if (unlikely(entry->is_stray))
		list_remove(&entry->stray_link);
	if (unlikely(entry->request.stage == STAGE_REMAPPED)) {
		device->remap_count--;
		bio_release(tracker, entry->upper);
	}
	device->in_flight--;
	pool_give(&tracker->entries, entry);
}
