/* Splits and joins entries, with their bios and their counts of merges. */
#include "analyze/track/block/entry.h"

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
	entry_admit(entry_device(entry), rest, entry->age.next);
	rest->has_unseen_part = entry->has_unseen_part;
	rest->named_sector = request->sector;
	rest->submitter_pid = entry->submitter_pid;
	rest->may_have_passed = entry->may_have_passed;
	share_parts(tracker, entry, rest);
	/*
	 * The kernel splits only bios, so this undoes a merge that was
	 * credited to the wrong request.
	 */
	if (unlikely(request->stage == STAGE_WAITING)) {
		uncount_merge(entry);
		find_owner(&entry->request);
		find_owner(request);
	}
	entry_resize(entry, entry->start.sector, front_sectors);
	tracker->subject_id = entry->request.id;
	publish_link(tracker, RECORD_REQUEST_SPLIT, entry->request.id, request->id);
	if (tracker->sorter.request_split)
		tracker_check(tracker, tracker->sorter.request_split(tracker->sorter.arg,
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
	publish_link(tracker, RECORD_REQUEST_MERGED, absorbed->id, request->id);
	if (unlikely(tracker->sorter.request_merged))
		tracker_check(tracker, tracker->sorter.request_merged(tracker->sorter.arg, absorbed,
								      request));
	entry_free(tracker, other);
}
