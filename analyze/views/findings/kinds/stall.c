/* The device completed nothing though it had work, or a request took far longer than its peers. */
#include "analyze/views/files/files.h"
#include "analyze/views/findings/finding.h"

#define MAX_STALLS 16
/* Signs of loss appear when recording resumes, which is a little after a false stall has ended. */
#define LOSS_REACH_NS (100 * NS_PER_MS)

/* Stalled requests that overlap in time. */
struct stall {
	struct occurrences stalled;
	uint64_t unfinished;
	uint64_t held;              /* those that were in the device while it was silent */
	struct request worst;       /* a copy, whose `parts` must not be read */
	const struct party *owner;  /* of the worst */
	const char *file;           /* of the worst, or NULL */
	const struct party *victim; /* of the worst small request that a process waited for */
	int64_t worst_ns, peers_ns, victim_ns;
	int64_t silence_ns; /* the longest */
	bool silent_to_the_end;
	const struct party *discarder; /* whose discard was in the device; or NULL */
	bool near_loss;
};

struct stall_state {
	struct stall latest;
	struct stall longest[MAX_STALLS];
	size_t count;
	uint64_t unlisted;
	int64_t last_loss_ns; /* 0 if there was none */
};

/* A requeue proves that the kernel really waited, whatever events were lost. */
static bool is_credible(const struct stall *stall)
{
	return !stall->near_loss || stall->worst.requeues ||
	       (stall->worst_ns >= MAX_FALSE_STALL_NS && !stall->unfinished);
}

static void close_latest(struct stall_state *state)
{
	struct stall *shortest = state->longest;

	if (!state->latest.stalled.count || !is_credible(&state->latest))
		return;
	if (state->count < MAX_STALLS) {
		state->longest[state->count++] = state->latest;
		return;
	}
	for (size_t i = 1; i < MAX_STALLS; i++)
		if (state->longest[i].worst_ns < shortest->worst_ns)
			shortest = &state->longest[i];
	if (shortest->worst_ns < state->latest.worst_ns)
		*shortest = state->latest;
	state->unlisted++;
}

static bool was_held_by_device(const struct classified_request *classified)
{
	int64_t issued_ns = classified->request->issued_ns;

	return issued_ns != TIME_ABSENT &&
	       issued_ns < (classified->silence_start_ns + classified->silence_end_ns) / 2;
}

static const struct party *find_waiter(const struct classified_request *classified)
{
	const struct attribution *owner = &classified->owner;

	if (!class_is_awaited(classified->class) ||
	    classified->request->sectors >= SMALL_IO_SECTORS)
		return NULL;
	return owner->party->kind == PARTY_PROCESS && owner->party->is_known ? owner->party
	       : owner->committer_is_seen                                    ? owner->committer
									     : NULL;
}

static void add_request(struct stall *stall, const struct classified_request *classified)
{
	bool unfinished = classified->traits & TRAIT_UNFINISHED;

	occurrences_add(&stall->stalled, classified->request);
	stall->unfinished += unfinished;
	if (classified->traits & TRAIT_SILENCED) {
		stall->silence_ns = MAX(stall->silence_ns,
					classified->silence_end_ns - classified->silence_start_ns);
		stall->silent_to_the_end |= unfinished;
		stall->discarder = classified->discarder ?: stall->discarder;
		stall->held += was_held_by_device(classified);
	}
	if (classified->stalled_ns > stall->worst_ns) {
		stall->worst = *classified->request;
		stall->worst_ns = classified->stalled_ns;
		stall->peers_ns = classified->peers_ns;
		stall->owner = classified->owner.party;
		stall->file = meta_has_files(classified->info->meta)
				      ? request_file_path(classified->info, classified->request)
				      : NULL;
	}
	if (classified->stalled_ns > stall->victim_ns && find_waiter(classified)) {
		stall->victim = find_waiter(classified);
		stall->victim_ns = classified->stalled_ns;
	}
}

static void mark_if_near_loss(struct stall *stall, const struct occurrences *loss_signs)
{
	stall->near_loss |= loss_signs->start_ns <= stall->stalled.end_ns + LOSS_REACH_NS &&
			    loss_signs->end_ns >= stall->stalled.start_ns;
}

static void observe(void *arg, const struct classified_request *classified)
{
	struct stall_state *state = arg;
	struct stall *latest = &state->latest;

	if (classified->traits & TRAIT_LOSS) {
		state->last_loss_ns = MAX(state->last_loss_ns, classified->loss_signs.end_ns);
		mark_if_near_loss(latest, &classified->loss_signs);
		for (size_t i = 0; i < state->count; i++)
			mark_if_near_loss(&state->longest[i], &classified->loss_signs);
		return;
	}
	/* A request that hangs while the device goes on is reported by the kind `unfinished`. */
	if (classified->traits & TRAIT_UNFINISHED && !(classified->traits & TRAIT_SILENCED))
		return;
	if (request_start_ns(classified->request) > latest->stalled.end_ns) {
		close_latest(state);
		*latest = (struct stall){ 0 };
	}
	add_request(latest, classified);
	latest->near_loss |= state->last_loss_ns > latest->stalled.start_ns;
}

static enum bottleneck find_bottleneck(const struct request *request)
{
	if (request->outcome == OUTCOME_UNFINISHED)
		return BOTTLENECK_UNFINISHED;
	if (request->flush_ns > MAX(request->queue_ns, request->service_ns) ||
	    request->op == OP_FLUSH)
		return BOTTLENECK_FLUSH;
	if (request->queue_ns > request->service_ns)
		return BOTTLENECK_QUEUE;
	return request->service_ns != TIME_ABSENT ? BOTTLENECK_DEVICE : BOTTLENECK_UNKNOWN;
}

static bool is_silence(const struct stall *stall)
{
	return stall->silence_ns >= stall->worst_ns / 2;
}

static void summarize(struct finding *finding, const struct stall *stall)
{
	const char *title = device_title(finding->device);
	const struct request *worst = &stall->worst;
	struct label took = format_duration(request_waited(worst));

	if (stall->silent_to_the_end)
		finding_summary(finding,
				"%s completed nothing in the last %s of the trace, with %s "
				"outstanding.",
				title, format_duration(stall->silence_ns).text,
				say_count(stall->unfinished, "request").text);
	else if (is_silence(stall))
		finding_summary(finding, "%s completed nothing for %s, which held up %s.", title,
				format_duration(stall->silence_ns).text,
				say_count(stall->stalled.count, "request").text);
	else if (stall->stalled.count == 1)
		finding_summary(finding, "One %s on %s took %s while other requests completed.",
				request_noun(worst), title, took.text);
	else
		finding_summary(finding, "%s on %s took far longer than usual, up to %s.",
				say_count(stall->stalled.count, "request").text, title, took.text);
}

static void describe_worst(struct finding *finding, const struct stall *stall)
{
	const struct request *worst = &stall->worst;
	const char *lead = stall->stalled.count > 1 ? "The worst was" : "It was";
	struct phrase what = say_request(worst, stall->owner);
	struct label took = format_duration(request_waited(worst));

	if (finding->bottleneck == BOTTLENECK_UNFINISHED)
		finding_evidence(finding, "%s %s, still %s after %s.", lead, what.text,
				 request_whereabouts(worst), took.text);
	else if (finding->bottleneck == BOTTLENECK_UNKNOWN || !op_has_bios(worst->op))
		finding_evidence(finding, "%s %s, which took %s.", lead, what.text, took.text);
	else
		finding_evidence(finding, "%s %s, which spent %s %s.", lead, what.text,
				 format_duration(MAX(worst->flush_ns,
						     MAX(worst->queue_ns, worst->service_ns)))
					 .text,
				 finding->bottleneck == BOTTLENECK_QUEUE ? "in the queue"
				 : finding->bottleneck == BOTTLENECK_FLUSH
					 ? "waiting for a cache flush"
					 : "in the device");
	if (stall->peers_ns)
		finding_evidence(finding, "Just before, such requests took %s.",
				 format_duration(stall->peers_ns).text);
}

static const char *advise(const struct finding_input *input, const struct finding *finding,
			  const struct stall *stall)
{
	if (stall->discarder && !stall->held)
		return DISCARD_ADVICE;
	if (finding->bottleneck == BOTTLENECK_QUEUE && !is_silence(stall))
		return "The device served others meanwhile. Look at the I/O scheduler, I/O "
		       "priorities and cgroup limits (io.max, io.latency).";
	if (finding->bottleneck == BOTTLENECK_QUEUE && !stall->held)
		return "The kernel held the I/O back. Look for a cgroup limit (io.max), a frozen "
		       "or suspended queue, or error recovery in the kernel log.";
	if (finding->bottleneck == BOTTLENECK_FLUSH)
		return "The device was slow to empty its write cache. Look for a burst of writes "
		       "just before, and check the state of the cache and its battery.";
	if (finding->bottleneck == BOTTLENECK_UNKNOWN)
		return advice_without_service_time(input);
	return "Read the kernel log for timeouts and resets at this time, and check the device's "
	       "health (smartctl) and its path. On a virtual machine, ask what the host was doing.";
}

static bool none_completed(const struct stall *stall)
{
	return stall->unfinished == stall->stalled.count;
}

/*
 * One lost event can pair each later request for that sector with its successor's events. A loss
 * that runs to the end of the trace leaves no mark, and looks like a hang.
 */
static bool may_come_from_loss(const struct finding_input *input, const struct stall *stall)
{
	return input_lost_events(input) && (!is_silence(stall) || none_completed(stall)) &&
	       !stall->worst.requeues && stall->worst_ns < MAX_FALSE_STALL_NS;
}

static enum severity judge(const struct finding_input *input, const struct stall *stall)
{
	if (may_come_from_loss(input, stall) ||
	    (none_completed(stall) && stall->worst_ns < MIN_HANG_NS))
		return SEVERITY_INFO;
	if (stall->worst_ns >= STALL_CRITICAL_NS && !stall->near_loss)
		return SEVERITY_CRITICAL;
	return stall->worst_ns >= STALL_WARNING_NS ? SEVERITY_WARNING : SEVERITY_INFO;
}

static void describe_hold(struct finding *finding, const struct finding_input *input,
			  const struct request *worst)
{
	struct traffic_sums times = {
		.depth = worst->queued_on_arrival + worst->in_device_on_arrival,
		.latency_ns = (double)request_waited(worst),
		.allocation_ns = (double)allocation_time(worst),
	};

	finding_describe_hold(finding, input->info, worst->op != OP_READ, &times);
}

static int report(struct finding_input *input, const struct stall *stall, uint64_t unlisted)
{
	struct finding *finding = finding_add(input, judge(input, stall), stall->stalled.start_ns,
					      stall->stalled.end_ns);

	if (!finding)
		return -ENOMEM;
	finding->latency_ns = stall->worst_ns;
	finding->silence_ns = stall->silence_ns;
	finding->bottleneck = find_bottleneck(&stall->worst);
	finding->unlisted = unlisted;
	finding->failed = stall->worst.error;
	finding->victim = stall->victim;
	finding->file = stall->file;
	if (stall->discarder && stall->discarder->is_known)
		finding->culprit = stall->discarder;
	summarize(finding, stall);
	describe_worst(finding, stall);
	if (stall->discarder)
		finding_evidence(finding, "A discard was in the device during the silence.");
	if (stall->held && finding->bottleneck == BOTTLENECK_QUEUE)
		finding_evidence(finding, "The device was holding %s while it was silent.",
				 say_count(stall->held, "request").text);
	if (stall->worst.requeues && finding->bottleneck == BOTTLENECK_DEVICE)
		finding_evidence(finding, "The kernel took it back and sent it again, as it does "
					  "after a timeout or a reset.");
	if (stall->near_loss || may_come_from_loss(input, stall))
		finding_evidence(finding,
				 "The capture lost events, and that alone may explain this.");
	finding_advice(finding, advise(input, finding, stall));
	finding_show_request(finding, input->info, stall->worst.id);
	finding_name_parties(finding, input);
	describe_hold(finding, input, &stall->worst);
	return 0;
}

static int find(struct finding_input *input, const void *arg)
{
	/* The latest stall is closed in a copy, since more requests may yet join it. */
	struct stall_state copy = *(const struct stall_state *)arg, *state = &copy;

	/* If there is no completion at all, the capture's mask may have left them out. */
	if (!device_saw(input->device, EVENT_COMPLETE))
		return 0;
	close_latest(state);
	for (size_t i = 0; i < state->count; i++) {
		const struct stall *stall = &state->longest[i];

		if (!is_credible(stall) || (stall->unfinished && input_missing_completions(input)))
			continue;
		if (report(input, stall, state->unlisted))
			return -ENOMEM;
	}
	return 0;
}

const struct finding_kind stall_kind = {
	.name = "stall",
	.about_time = true,
	.comes_in_episodes = true,
	.traits = TRAITS_STALLED | TRAIT_LOSS,
	.state_bytes = sizeof(struct stall_state),
	.observe = observe,
	.find = find,
};
