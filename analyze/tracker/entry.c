#include "analyze/tracker/entry.h"

#include "analyze/tracker/roster.h"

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

/* Files an entry whose request is filled in, before `place` in the order of age. */
static inline void admit(struct tracked_device *device, struct entry *entry, struct list *place)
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
	entry->named_sector = step->event->sector;
	admit(device, entry, stage == STAGE_REMAPPED ? &device->remaps : &device->by_age);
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
	return bio;
}

struct tracked_bio *bio_queue_alone(const struct step *step, const struct process *process)
{
	struct tracked_bio *bio = bio_create(step, process, ++step->tracker->last_id);

	tracker_tell(step->tracker, bio_queued, &bio->bio);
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

void entry_mark_stray(struct entry *entry)
{
	if (!entry->is_stray)
		list_insert_before(&entry_device(entry)->strays, &entry->stray_link);
	entry->is_stray = true;
}

/* Returns the piece of `part` from `sector` on. */
static struct part *cut_part(struct tracker *tracker, struct part *part, uint64_t sector)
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

/* Deals the parts of `front` out between it and `rest`. */
static void share_parts(struct tracker *tracker, struct entry *front, struct entry *rest)
{
	struct part *part = front->request.parts, *next;
	uint64_t sector = rest->request.sector;
	bool cut = false;

	front->request.parts = front->last_part = NULL;
	front->request.bios = 0;
	for (; part; part = next) {
		next = part->next;
		if (!cut && part->sector < sector && sector - part->sector < part->sectors) {
			entry_append_part(rest, cut_part(tracker, part, sector));
			cut = true;
		}
		entry_append_part(part->sector < sector ? front : rest, part);
	}
}

static void find_owner(struct request *request)
{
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

static void uncount_merge(struct entry *entry)
{
	struct request *request = &entry->request;
	uint32_t *counts[] = { &request->silent_merges, &request->back_merges,
			       &request->front_merges, &request->request_merges };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (*counts[i]) {
			--*counts[i];
			return;
		}
	}
	entry_device(entry)->merges_owed[request->op] += entry_device(entry)->has_doubtful_merges;
}

void entry_unmark_stray(struct entry *entry)
{
	list_remove(&entry->stray_link);
	entry->is_stray = false;
	uncount_merge(entry);
}

struct entry *entry_split(struct tracker *tracker, struct entry *entry, uint32_t front_sectors)
{
	struct entry *rest = tracker_take(tracker, &tracker->entries);
	struct request *request = &rest->request;

	*request = entry->request;
	request->id = ++tracker->last_id;
	request->sector = entry->start.sector + front_sectors;
	request->sectors = entry->start.sectors - front_sectors;
	request->parts = NULL;
	request->bios = request->sectors_done = request->requeues = 0;
	request->back_merges = request->front_merges = request->request_merges =
		request->silent_merges = 0;
	admit(entry_device(entry), rest, entry->age.next);
	rest->has_unseen_part = entry->has_unseen_part;
	rest->named_sector = request->sector;
	rest->submitter_pid = entry->submitter_pid;
	rest->may_have_passed = entry->may_have_passed;
	share_parts(tracker, entry, rest);
	/* The kernel splits only bios, so this undoes a merge that was credited to the wrong
	 * request. */
	if (unlikely(request->stage == STAGE_WAITING)) {
		uncount_merge(entry);
		find_owner(&entry->request);
		find_owner(request);
	}
	entry_resize(entry, entry->start.sector, front_sectors);
	tracker->subject_id = entry->request.id;
	if (tracker->sorter.request_split)
		tracker_check(tracker, tracker->sorter.request_split(tracker->sorter.context,
								     &entry->request, request));
	return rest;
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
	return (uint64_t)a_ns < (uint64_t)b_ns ? a_ns : b_ns; /* absent is the largest */
}

void entry_absorb(struct tracker *tracker, struct entry *entry, struct entry *other)
{
	struct request *request = &entry->request;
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
	entry->has_unseen_part |= other->has_unseen_part || !absorbed->parts || !request->parts;
	entry->may_have_passed |= other->may_have_passed;
	if (absorbed->parts) {
		*(entry->last_part ? &entry->last_part->next : &request->parts) = absorbed->parts;
		entry->last_part = other->last_part;
	}
	tracker->subject_id = request->id;
	if (unlikely(tracker->sorter.request_merged))
		tracker_check(tracker, tracker->sorter.request_merged(tracker->sorter.context,
								      absorbed, request));
	entry_free(tracker, other);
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
