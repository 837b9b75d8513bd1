#include "analyze/views/findings/evidence/watch.h"

#include <stdlib.h>

#include "analyze/views/findings/blame/blame.h"

#define SMALL_SECTORS 32 /* 16 KiB */
#define CONVINCING_RUN 8 /* random I/O over a few blocks makes shorter ones */

static unsigned kinds_that_want(struct watch *watch, unsigned traits)
{
	if (traits != watch->last_traits) {
		watch->last_traits = traits;
		watch->their_kinds = 0;
		for (size_t i = 0; i < KIND_COUNT; i++)
			if (finding_kinds[i]->traits & traits)
				watch->their_kinds |= 1u << i;
	}
	return watch->their_kinds;
}

static int tell_kinds(struct watch *watch, const struct sighting *sighting)
{
	for (unsigned left = kinds_that_want(watch, sighting->traits); left; left &= left - 1) {
		int i = __builtin_ctz(left);
		const struct finding_kind *kind = finding_kinds[i];

		if (!watch->notes[i])
			watch->notes[i] = calloc(1, kind->notes_bytes);
		if (!watch->notes[i])
			return -ENOMEM;
		kind->observe(watch->notes[i], sighting);
	}
	return 0;
}

static int tell_of_doubts(struct watch *watch, uint64_t doubts, int64_t start_ns, int64_t end_ns)
{
	return tell_kinds(watch, &(struct sighting){ .traits = TRAIT_DOUBT,
						     .doubts = { doubts, start_ns, end_ns } });
}

/* Sequence gaps are no sign of loss: a filtered dump is full of them. */
static int notice_doubts(struct watch *watch, const struct watch_commons *commons,
			 const struct request *request)
{
	const struct device_tally *tally = &request->device->tally;
	uint64_t before = watch->doubts;

	watch->doubts = commons->totals->loss_marks + tally->orphans - tally->orphans_at_start;
	if (likely(watch->doubts <= before))
		return 0;
	return tell_of_doubts(watch, watch->doubts - before, watch->pace.last_completion_ns,
			      request->ended_ns);
}

static struct stream_end *stream_at(struct watch *watch, uint64_t place)
{
	return &watch->streams[place * 0x9e3779b97f4a7c15 >> (64 - WATCH_STREAM_BITS)];
}

static void notice_shape(struct watch *watch, struct sighting *sighting)
{
	const struct request *request = sighting->request;
	uint64_t place = request->sector * 2 + request->op;
	uint64_t next = place + request->sectors * UINT64_C(2);
	const struct stream_end *before = stream_at(watch, place);
	uint64_t run = 1;

	if (request->op > OP_WRITE || !request->sectors)
		return;
	if (before->place == place && request->sector) {
		sighting->sequential = true;
		run += before->run;
		if (run >= CONVINCING_RUN && request->sectors <= SMALL_SECTORS &&
		    request->bios == 1)
			sighting->traits |= TRAIT_UNMERGED;
		sighting->could_merge =
			request->queued_ns != TIME_ABSENT && before->issued_ns > request->queued_ns;
	}
	*stream_at(watch, next) = (struct stream_end){ next, request->issued_ns, run };
	if (unlikely(request->sector % ALIGNED_SECTORS))
		sighting->traits |= TRAIT_MISALIGNED;
	if (request->parts && unlikely(request->parts->bio->splits))
		sighting->traits = (sighting->traits & ~TRAIT_UNMERGED) | TRAIT_PIECE;
}

/* A long stall is a story of its own. Left in the phases, it would be told again as a spike. */
static int add_to_phases(struct watch *watch, const struct sighting *sighting)
{
	const struct request *request = sighting->request;
	struct phase *slice;

	if (sighting->latency_ns == TIME_ABSENT || sighting->stalled_ns >= STALL_WARNING_NS ||
	    request->op == OP_PASSTHROUGH)
		return 0;
	slice = phases_slice(&watch->phases, request->ended_ns - sighting->latency_ns,
			     request->ended_ns);
	if (!slice)
		return -ENOMEM;
	load_count(&slice->loads[sighting->class], request, sighting->latency_ns,
		   sighting->sequential);
	majority_vote(&slice->by_sectors, sighting->program, request->sectors);
	return 0;
}

static int count_selected(struct watch *watch, struct watch_commons *commons,
			  struct sighting *sighting)
{
	const struct request *request = sighting->request;

	watch->completed += op_has_bios(request->op);
	if (unlikely(request->error))
		sighting->traits |= TRAIT_FAILED;
	if (unlikely(request->requeues))
		sighting->traits |= TRAIT_REQUEUED;
	notice_shape(watch, sighting);
	if (sighting->traits && tell_kinds(watch, sighting))
		return -ENOMEM;
	if (request->total_ns != TIME_ABSENT &&
	    blame_request(&commons->ledger, &watch->served, sighting))
		return -ENOMEM;
	return add_to_phases(watch, sighting);
}

/*
 * A request that never had a D, as on dm, was being served all the while; but not an empty flush.
 */
static int log_service(struct watch *watch, const struct sighting *sighting)
{
	const struct request *request = sighting->request;
	int64_t from_ns = request->last_issued_ns != TIME_ABSENT ? request->last_issued_ns
								 : request->queued_ns;

	if (!request->sectors || from_ns == TIME_ABSENT || !op_has_bios(request->op))
		return 0;
	return served_add(&watch->served,
			  &(struct served){ from_ns, request->ended_ns, sighting->program });
}

static int watch_unfinished(struct watch *watch, struct sighting *sighting)
{
	const struct request *request = sighting->request;

	sighting->traits = TRAIT_UNFINISHED;
	sighting->latency_ns = request->ended_ns - request_began(request);
	if (sighting->latency_ns < STALL_MIN_NS)
		return 0;
	pace_notice_silence(&watch->pace, request->ended_ns);
	pace_judge(&watch->pace, sighting);
	return sighting->traits & TRAITS_STALLED ? tell_kinds(watch, sighting) : 0;
}

int watch_request(struct watch *watch, struct watch_commons *commons, const struct request *request)
{
	bool selected = filter_selects_request(commons->filter, request);
	/* Zeroing it all is slow, and the rest is read only with its trait. */
	struct sighting sighting;

	sighting.request = request;
	sighting.program = program_of(&commons->programs, request->process);
	sighting.class = class_of(request);
	sighting.traits = 0;
	sighting.latency_ns = request_latency(request);
	sighting.sequential = false;
	sighting.stalled_ns = 0;
	if (!sighting.program || notice_doubts(watch, commons, request))
		return -ENOMEM;
	if (unlikely(request->outcome == OUTCOME_LOST))
		return tell_of_doubts(watch, 1, request->last_event_ns, request->last_event_ns);
	if (unlikely(request->outcome == OUTCOME_UNFINISHED))
		return selected ? watch_unfinished(watch, &sighting) : 0;
	pace_complete(&watch->pace, &sighting);
	if (selected && count_selected(watch, commons, &sighting))
		return -ENOMEM;
	return log_service(watch, &sighting);
}

int watch_conclude(struct watch *watch, struct inquiry *inquiry)
{
	int result = phases_close_slice(&watch->phases);

	inquiry->phases = &watch->phases;
	inquiry->completed = watch->completed;
	inquiry->first_finding = inquiry->findings->count;
	for (size_t i = 0; i < watch->phases.count; i++)
		phase_add(&inquiry->whole, &watch->phases.list[i]);
	for (size_t i = 0; i < KIND_COUNT && !result; i++) {
		inquiry->kind = finding_kinds[i];
		if (watch->notes[i] || !inquiry->kind->traits)
			result = inquiry->kind->find(inquiry, watch->notes[i]);
	}
	return result;
}

void watch_free(void *record)
{
	struct watch *watch = record;

	for (size_t i = 0; i < KIND_COUNT; i++)
		free(watch->notes[i]);
	served_free(&watch->served);
	phases_free(&watch->phases);
}
