/* Requests that were long overdue when the trace ended. Young ones are no cause for alarm. */
#include "analyze/views/findings/finding.h"

/* No queue holds more than this, so beyond it the completions were simply not recorded. */
#define MAX_HUNG 4096

struct unfinished_state {
	struct occurrences overdue;
	uint64_t in_device;
	bool was_silent;           /* the device completed nothing either */
	struct request oldest;     /* a copy, whose `parts` must not be read */
	const struct party *owner; /* of the oldest */
	int64_t oldest_ns, peers_ns;
};

static void observe(void *arg, const struct classified_request *classified)
{
	struct unfinished_state *state = arg;

	occurrences_add(&state->overdue, classified->request);
	state->was_silent |= classified->traits & TRAIT_SILENCED;
	state->in_device += classified->request->stage == STAGE_IN_DEVICE;
	if (classified->stalled_ns > state->oldest_ns) {
		state->oldest = *classified->request;
		state->owner = classified->owner.party;
		state->oldest_ns = classified->stalled_ns;
		state->peers_ns = classified->peers_ns;
	}
}

static bool could_have_completed(const struct device *device, const struct unfinished_state *state)
{
	return device_saw(device, EVENT_COMPLETE) ||
	       (device_saw(device, EVENT_QUEUE) && device_saw(device, EVENT_ISSUE) &&
		state->overdue.count <= MAX_HUNG);
}

/* A bio with no request may have been refused, as with RWF_NOWAIT, which leaves no event. */
static enum severity judge(const struct finding_input *input, const struct unfinished_state *state)
{
	if (state->oldest_ns < (input_lost_events(input) ? MAX_FALSE_STALL_NS : MIN_HANG_NS) ||
	    input_missing_completions(input) ||
	    (state->oldest.stage == STAGE_SUBMITTED && input->device->has_requests))
		return SEVERITY_INFO;
	if (!input->completed || input_lost_events(input))
		return SEVERITY_WARNING;
	return SEVERITY_CRITICAL;
}

static int find(struct finding_input *input, const void *arg)
{
	const struct unfinished_state *state = arg;
	const struct request *oldest = &state->oldest;
	const char *caveat = input_missing_completions(input);
	struct finding *finding;

	if (!could_have_completed(input->device, state))
		return 0;
	finding = finding_add(input, judge(input, state), state->overdue.start_ns,
			      state->overdue.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "%s on %s had not completed when the trace ended, after %s%s.",
			say_count(state->overdue.count, "request").text,
			device_title(input->device), state->overdue.count > 1 ? "up to " : "",
			format_duration(request_waited(oldest)).text);
	finding_evidence(finding, "%s %s, last seen %s.",
			 state->overdue.count > 1 ? "The oldest is" : "It is",
			 say_request(oldest, state->owner).text, request_whereabouts(oldest));
	if (state->peers_ns)
		finding_evidence(finding, "Such requests otherwise took %s.",
				 format_duration(state->peers_ns).text);
	if (!device_saw(input->device, EVENT_COMPLETE))
		finding_evidence(finding, "The trace has no completion at all: either the device "
					  "hung, or the capture's mask (-a) left them out.");
	else if (caveat)
		finding_evidence(finding, "%s", caveat);
	else if (input_lost_events(input))
		finding_evidence(finding,
				 "The capture lost events, perhaps these completions too.");
	finding_advice(finding,
		       state->in_device
			       ? "See whether /sys/block/DEVICE/inflight still counts them, and "
				 "read the kernel log for timeouts and hung tasks."
			       : "Look for a frozen or suspended device, a lost path or a cgroup "
				 "limit (io.max), and read the kernel log for hung tasks.");
	if (state->owner->kind == PARTY_PROCESS && state->owner->is_known)
		finding->victim = state->owner;
	finding_set(finding, "request_id", count_json(oldest->id));
	finding_show_window(finding, input->info, "requests", "--unfinished");
	/* A request that never left the queue of a working device may have been starved. */
	if (finding->victim && oldest->stage == STAGE_WAITING && !state->was_silent)
		finding_name_parties(finding, input);
	return 0;
}

const struct finding_kind unfinished_kind = {
	.name = "unfinished",
	.traits = TRAIT_UNFINISHED,
	.state_bytes = sizeof(struct unfinished_state),
	.observe = observe,
	.find = find,
};
