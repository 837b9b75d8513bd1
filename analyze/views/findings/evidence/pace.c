#include "analyze/views/findings/evidence/pace.h"

/* A discard or a write-zeroes may cover gigabytes, and healthily take seconds. */
#define BULK_SECTORS (32 * 2048)
#define BULK_MIN_NS (10 * NS_PER_S)

/* With nothing to compare, only what is slow for any storage counts. */
static bool is_far_beyond(int64_t time_ns, int64_t usual_ns)
{
	return usual_ns ? time_ns >= STALL_MIN_NS && time_ns / STALL_FACTOR >= usual_ns
			: time_ns >= STALL_CRITICAL_NS;
}

static int64_t felt(const struct sighting *sighting)
{
	const struct request *request = sighting->request;
	int64_t service_ns = MAX(request->service_ns, 0);

	if (sighting->class != CLASS_BACKGROUND)
		return sighting->latency_ns;
	if (request->outcome != OUTCOME_COMPLETED && request->stage == STAGE_IN_DEVICE)
		service_ns = request->ended_ns - request->last_issued_ns;
	return (int64_t)felt_latency(CLASS_BACKGROUND, sighting->latency_ns, service_ns);
}

/* One that was overdue before the device fell silent cannot tell a hung device from an idle one. */
static bool hangs_with_the_device(const struct pace *pace, const struct sighting *sighting)
{
	return pace->silence_end_ns == sighting->request->ended_ns &&
	       !is_far_beyond(pace->silence_start_ns - request_began(sighting->request),
			      sighting->peers_ns);
}

/* A disk's cache flush is always a silence, so a flush is judged against other flushes alone. */
static void judge_silence(const struct pace *pace, struct sighting *sighting)
{
	int64_t start_ns = MAX(pace->silence_start_ns, request_began(sighting->request));
	int64_t length_ns = pace->silence_end_ns - start_ns;
	int64_t middle_ns = start_ns + length_ns / 2;
	bool flushes = sighting->class == CLASS_FLUSHED_WRITE || sighting->class == CLASS_COMMAND;

	if (sighting->traits & TRAIT_UNFINISHED && !hangs_with_the_device(pace, sighting))
		return;
	if (!is_far_beyond(length_ns, pace->gap_before_silence_ns) ||
	    (flushes && !(sighting->traits & TRAIT_OUTLIER)))
		return;
	sighting->traits |= TRAIT_SILENCED;
	sighting->silence_start_ns = start_ns;
	sighting->silence_end_ns = pace->silence_end_ns;
	sighting->behind_discard =
		pace->discard_issued_ns < middle_ns && middle_ns < pace->discard_ended_ns;
	sighting->stalled_ns = MAX(sighting->stalled_ns, length_ns);
}

static int64_t healthy_up_to(const struct request *request)
{
	if (request->op == OP_PASSTHROUGH || request->sectors >= BULK_SECTORS)
		return BULK_MIN_NS;
	return request->op == OP_DISCARD ? STALL_CRITICAL_NS : STALL_MIN_NS;
}

void pace_judge(const struct pace *pace, struct sighting *sighting)
{
	const struct request *request = sighting->request;
	int64_t felt_ns = felt(sighting);

	if (sighting->latency_ns < healthy_up_to(request))
		return;
	sighting->peers_ns = pace->usual_ns[sighting->class];
	if (is_far_beyond(felt_ns, sighting->peers_ns)) {
		sighting->traits |= TRAIT_OUTLIER;
		sighting->stalled_ns = felt_ns;
	}
	judge_silence(pace, sighting);
}

void pace_complete_slow(struct pace *pace, struct sighting *sighting)
{
	const struct request *request = sighting->request;

	pace_judge(pace, sighting);
	if (request->op == OP_DISCARD && request->last_issued_ns != TIME_ABSENT) {
		pace->discard_issued_ns = request->last_issued_ns;
		pace->discard_ended_ns = request->ended_ns;
	}
}
