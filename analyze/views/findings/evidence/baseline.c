#include "analyze/views/findings/evidence/baseline.h"

const char *const class_plurals[CLASS_COUNT] = {
	[CLASS_READ] = "reads",
	[CLASS_SYNC_WRITE] = "synchronous writes",
	[CLASS_FLUSHED_WRITE] = "flushing writes",
	[CLASS_BACKGROUND] = "background writes",
	[CLASS_DISCARD] = "discards",
	[CLASS_COMMAND] = "flushes and commands",
};

/* A discard or a write-zeroes may cover gigabytes, and healthily take seconds. */
#define BULK_SECTORS (32 * 2048)
#define MIN_BULK_STALL_NS (10 * NS_PER_S)

/* Without a baseline, only a time that is slow for any storage counts. */
static bool is_far_beyond(int64_t time_ns, int64_t usual_ns)
{
	return usual_ns ? time_ns >= MIN_STALL_NS && time_ns / STALL_FACTOR >= usual_ns
			: time_ns >= STALL_CRITICAL_NS;
}

static int64_t felt(const struct classified_request *classified)
{
	const struct request *request = classified->request;
	int64_t service_ns = MAX(request->service_ns, 0);

	if (classified->class != CLASS_BACKGROUND)
		return classified->latency_ns;
	if (request->outcome != OUTCOME_COMPLETED && request->stage == STAGE_IN_DEVICE)
		service_ns = request->ended_ns - request->last_issued_ns;
	return (int64_t)felt_latency(CLASS_BACKGROUND, classified->latency_ns, service_ns);
}

/* A request that was overdue before the silence began does not show that the device hung. */
static bool hangs_with_the_device(const struct baseline *baseline,
				  const struct classified_request *classified)
{
	return baseline->silence_end_ns == classified->request->ended_ns &&
	       !is_far_beyond(baseline->silence_start_ns - request_start_ns(classified->request),
			      classified->peers_ns);
}

/* A disk completes nothing during a cache flush, so a flush is compared only with other flushes. */
static void judge_silence(const struct baseline *baseline, struct classified_request *classified)
{
	int64_t start_ns = MAX(baseline->silence_start_ns, request_start_ns(classified->request));
	int64_t length_ns = baseline->silence_end_ns - start_ns;
	int64_t middle_ns = start_ns + length_ns / 2;
	bool flushes =
		classified->class == CLASS_FLUSHED_WRITE || classified->class == CLASS_COMMAND;

	if (classified->traits & TRAIT_UNFINISHED && !hangs_with_the_device(baseline, classified))
		return;
	if (!is_far_beyond(length_ns, baseline->gap_before_silence_ns) ||
	    (flushes && !(classified->traits & TRAIT_OUTLIER)))
		return;
	classified->traits |= TRAIT_SILENCED;
	classified->discarder = NULL;
	classified->silence_start_ns = start_ns;
	classified->silence_end_ns = baseline->silence_end_ns;
	if (baseline->discard_issued_ns < middle_ns && middle_ns < baseline->discard_ended_ns)
		classified->discarder = baseline->discarder;
	classified->stalled_ns = MAX(classified->stalled_ns, length_ns);
}

static int64_t healthy_up_to(const struct request *request)
{
	if (request->op == OP_PASSTHROUGH || request->sectors >= BULK_SECTORS)
		return MIN_BULK_STALL_NS;
	return request->op == OP_DISCARD ? STALL_CRITICAL_NS : MIN_STALL_NS;
}

void baseline_judge(const struct baseline *baseline, struct classified_request *classified)
{
	const struct request *request = classified->request;
	int64_t felt_ns = felt(classified);

	if (classified->latency_ns < healthy_up_to(request))
		return;
	classified->peers_ns = baseline->usual_ns[classified->class];
	if (is_far_beyond(felt_ns, classified->peers_ns)) {
		classified->traits |= TRAIT_OUTLIER;
		classified->stalled_ns = felt_ns;
	}
	judge_silence(baseline, classified);
}

void baseline_complete_slow(struct baseline *baseline, struct classified_request *classified)
{
	const struct request *request = classified->request;

	baseline_judge(baseline, classified);
	if (request->op == OP_DISCARD && request->last_issued_ns != TIME_ABSENT) {
		baseline->discard_issued_ns = request->last_issued_ns;
		baseline->discard_ended_ns = request->ended_ns;
		baseline->discarder = classified->owner.party;
	}
}
