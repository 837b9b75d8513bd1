/* The driver handed requests back to the queue. */
#include "analyze/views/findings/finding.h"

#define MIN_REQUESTS 5
#define MIN_SHARE 0.01
#define WARNING_SHARE 0.1

struct requeue_state {
	struct occurrences requeued;
	uint64_t requeues;
	double latency_ns, sectors;
	uint64_t slowest_id;
	int64_t slowest_ns;
};

static void observe(void *arg, const struct classified_request *classified)
{
	struct requeue_state *state = arg;
	const struct request *request = classified->request;

	if (!op_has_bios(request->op))
		return;
	occurrences_add(&state->requeued, request);
	state->requeues += request->requeues;
	state->latency_ns += MAX(classified->latency_ns, 0);
	state->sectors += request->sectors;
	if (!state->slowest_id || classified->latency_ns > state->slowest_ns) {
		state->slowest_id = request->id;
		state->slowest_ns = classified->latency_ns;
	}
}

static int find(struct finding_input *input, const void *arg)
{
	const struct requeue_state *state = arg;
	struct load all = segment_total(&input->whole);
	double count = state->requeued.count, mean_ns;
	struct finding *finding;
	bool hurts;

	if (count < MIN_REQUESTS || count < MIN_SHARE * input->completed)
		return 0;
	mean_ns = state->latency_ns / count;
	hurts = count >= WARNING_SHARE * input->completed ||
		is_slower_than(HURTFUL_NS, mean_ns, state->sectors / count);
	finding = finding_add(input, hurts ? SEVERITY_WARNING : SEVERITY_INFO,
			      state->requeued.start_ns, state->requeued.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "The driver of %s handed back %s (%s of all) to be sent again.",
			device_title(input->device), say_count(count, "request").text,
			say_share(count, input->completed).text);
	if (state->requeues > state->requeued.count)
		finding_evidence(finding, "Some came back more than once: %s in all.",
				 say_count(state->requeues, "requeue").text);
	if (mean_ns && all.count)
		finding_evidence(finding, "They took %s on average, and all requests together %s.",
				 say_time(mean_ns).text, say_time(all.latency_ns / all.count).text);
	finding_advice(finding, "The device or its adapter was probably busy or full. Lower "
				"/sys/block/DEVICE/device/queue_depth, and read the kernel log "
				"for resets and path changes.");
	finding_show_request(finding, input->info, state->slowest_id);
	finding_name_parties(finding, input);
	return 0;
}

const struct finding_kind requeues_kind = {
	.name = "requeues",
	.traits = TRAIT_REQUEUED,
	.state_bytes = sizeof(struct requeue_state),
	.observe = observe,
	.find = find,
};
