/* C: all or part of a request is done, or a flush sequence ends, or a bio does. */
#include "analyze/track/block/match.h"
#include "analyze/track/block/orphans.h"
#include "analyze/track/block/skew.h"
#include "analyze/track/block/steps.h"

/* Zones are a power of two in size; these are 4 MiB and 8 GiB, in sectors. */
#define SMALLEST_ZONE (UINT64_C(1) << 13)
#define LARGEST_ZONE (UINT64_C(1) << 24)
#define MAX_REISSUES 16

static bool is_of_request(const struct step *step)
{
	if (step->event->flags & EVENT_FS_UNKNOWN)
		return step->device->device.has_requests;
	return step->event->categories & (CATEGORY_FS | CATEGORY_PC);
}

static void count_progress(const struct step *step, struct request *request)
{
	step->tracker->subject_id = request->id;
	request->sectors_done += step->sectors;
	if (!request->error)
		request->error = step->event->block.error;
}

/* A write that goes through the flush machinery completes twice, the second time with no length. */
static bool awaits_last_completion(const struct step *step, const struct request *request)
{
	if (likely(!(request->categories & (CATEGORY_FLUSH | CATEGORY_FUA))) || !request->sectors)
		return false;
	if (!is_of_request(step) || !op_has_bios(request->op))
		return false;
	/* A failed preflush ends it without its data. */
	if (request->error && request->issued_ns == TIME_ABSENT &&
	    device_saw(request->device, EVENT_ISSUE))
		return false;
	step->device->has_fua |= !!(step->event->categories & CATEGORY_FUA);
	return request->categories & CATEGORY_FLUSH || !step->device->has_fua;
}

static void complete_data(const struct step *step, struct entry *entry)
{
	struct tracker *tracker = step->tracker;
	struct request *request = &entry->request;

	count_progress(step, request);
	if (likely(request->stage == STAGE_IN_DEVICE))
		entry->service_so_far_ns += tracker->now_ns - request->last_issued_ns;
	request->data_done_ns = tracker->now_ns;
	if (awaits_last_completion(step, request)) {
		entry_expect(entry, request->sector, 0);
		entry_advance(tracker, entry, STAGE_FLUSHING);
		return;
	}
	if (unlikely(request->op == OP_FLUSH))
		step->device->last_flush_ns = tracker->now_ns;
	entry_end(tracker, entry, OUTCOME_COMPLETED);
}

static void complete_front(const struct step *step, struct entry *entry)
{
	uint64_t end = step->sector + step->sectors;

	count_progress(step, &entry->request);
	entry->request.last_event_ns = step->tracker->now_ns;
	for (struct part *part = entry->request.parts; part; part = part->next) {
		if (part->sector + part->sectors - step->sector - 1 < step->sectors) {
			part->bio->ended_ns = step->tracker->now_ns;
			if (!part->bio->error)
				part->bio->error = step->event->block.error;
		}
	}
	entry_expect(entry, end, entry->start.sectors - step->sectors);
}

/* I/O of which nothing else was seen still counts, as it does in the kernel. */
static void complete_unseen(const struct step *step)
{
	struct entry *entry = entry_create(step, STAGE_SUBMITTED);

	if (op_has_bios(step->op)) /* an empty flush never has a D */
		orphan_count(step, step->sectors ? ORPHAN_OF_ISSUE : ORPHAN_OF_QUEUE);
	else if (step->op == OP_FLUSH && device_saw(&step->device->device, EVENT_ISSUE))
		orphan_count(step, ORPHAN_OF_ISSUE);
	if (op_has_bios(step->op))
		skew_note_hasty(step);
	entry->request.categories &= ~CATEGORY_FUA;
	complete_data(step, entry);
}

static void complete_empty(const struct step *step)
{
	struct entry *entry = match_exact(step, STAGE_FLUSHING);

	if (entry) {
		count_progress(step, &entry->request);
		entry_end(step->tracker, entry, OUTCOME_COMPLETED);
	} else if ((entry = match_exact(step, STAGE_IN_DEVICE)) ||
		   (entry = match_empty_flush(step)) || (entry = match_undispatched(step))) {
		note_preflush_done(step->tracker, entry);
		complete_data(step, entry);
	} else if (!op_has_bios(step->op) ||
		   (!step->sector && step->event->categories & CATEGORY_WRITE)) {
		complete_unseen(step);
	}
	/*
	 * Anything else is no I/O of its own: SCSI reporting no progress before an error, or the
	 * end of a flush sequence whose start was not recorded and which was counted at its data's
	 * C.
	 */
}

/* A zone append is issued at its zone's start and completes with the sector that it wrote. */
static struct entry *match_zone_append(const struct step *step)
{
	struct step append = *step;

	for (uint64_t zone = SMALLEST_ZONE; step->op == OP_WRITE && zone <= LARGEST_ZONE;
	     zone *= 2) {
		struct entry *entry;

		append.sector = step->sector & ~(zone - 1);
		entry = match_exact(&append, STAGE_IN_DEVICE);
		if (entry)
			return entry;
	}
	return NULL;
}

/* A request that completes with no D: it failed, the trace has no D, or that D is lost or late. */
static struct entry *match_unissued(const struct step *step)
{
	struct entry *entry;

	if (step->event->block.error || !device_saw(&step->device->device, EVENT_ISSUE))
		return match_undispatched(step);
	/* It is then an older twin's C, and the one that waits will have its own. */
	if (orphan_likely_predates_trace(step))
		return NULL;
	entry = match_undispatched(step);
	if (!entry)
		return NULL;
	if (loss_is_overdue(step->tracker, entry)) {
		loss_give_up(step->tracker, entry);
		return NULL;
	}
	orphan_count_skipped_stage(step);
	skew_note_hasty(step);
	return entry;
}

static void complete_inexact(const struct step *step)
{
	struct entry *entry = match_start(step, STAGE_IN_DEVICE);

	if (entry && entry->start.sectors > step->sectors)
		complete_front(step, entry);
	else if ((entry = match_unissued(step)) || (entry = match_zone_append(step)))
		complete_data(step, entry);
	else
		complete_unseen(step);
}

/*
 * A split bio's last piece is chained to the others and completes after
 * them. dm traces only that one.
 */
static void complete_earlier_pieces(const struct step *step, const struct entry *last)
{
	const struct bio *bio = last->request.parts ? last->request.parts->bio : NULL;
	struct step piece = *step;

	if (!bio || !bio->splits || bio->sector + bio->sectors != step->sector + step->sectors)
		return;
	if (step->event->flags & EVENT_FS_UNKNOWN && !device_saw(bio->device, EVENT_SPLIT))
		return;
	for (piece.sector = bio->sector; piece.sector < step->sector;
	     piece.sector += piece.sectors) {
		struct entry *entry = match_piece(bio, piece.sector);

		if (!entry || entry == last || !entry->start.sectors)
			return;
		piece.sectors = entry->start.sectors;
		complete_data(&piece, entry);
	}
}

static void complete_bio(const struct step *step)
{
	struct entry *entry = match_exact(step, STAGE_SUBMITTED);

	/*
	 * Where there are requests, a bio's own C is one that failed early,
	 * or NVMe multipath's echo.
	 */
	if (step->device->device.has_requests) {
		if (entry && step->event->block.error)
			complete_data(step, entry);
		return;
	}
	if (entry || (entry = match_undispatched(step))) {
		complete_earlier_pieces(step, entry);
		complete_data(step, entry);
	} else {
		complete_unseen(step);
	}
}

/* With no Q and no R, two Ds for one range may be one request. Only time can tell. */
static void complete_maybe_reissued(const struct step *step, struct entry *entry)
{
	const struct list *twin = entry->start.twins.next;

	for (int i = 0; i < MAX_REISSUES && twin != &entry->start.twins; i++, twin = twin->next)
		entry_at_start(range_twin(twin))->may_be_reissue = true;
	complete_data(step, entry);
	loss_sweep_reissue(step->tracker, step->device);
}

static void complete_issued(const struct step *step)
{
	const struct device *device = &step->device->device;
	struct entry *entry = match_exact(step, STAGE_IN_DEVICE);

	if (unlikely(!entry))
		complete_inexact(step);
	else if (likely(device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_REQUEUE)))
		complete_data(step, entry);
	else
		complete_maybe_reissued(step, entry);
}

void step_complete(const struct step *step)
{
	if (unlikely(!is_of_request(step)) && op_has_bios(step->op))
		complete_bio(step);
	else if (unlikely(!step->sectors))
		complete_empty(step);
	else
		complete_issued(step);
}
