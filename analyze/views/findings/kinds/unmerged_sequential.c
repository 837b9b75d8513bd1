/* Small sequential I/O that reached the device one bio at a time. */
#include "analyze/views/findings/finding.h"

#define MIN_REQUESTS 100

struct unmerged_state {
	struct occurrences unmerged;
	uint64_t could_merge;
	double sectors;
	struct majority by_requests;
};

static void observe(void *arg, const struct classified_request *classified)
{
	struct unmerged_state *state = arg;

	const struct device *upper = classified->request->origin.upper;

	/* RAID with parity and swap send single pages by design. */
	if (classified->owner.party->kind > PARTY_JOURNAL ||
	    (upper && device_major(upper->number) == MD_MAJOR))
		return;
	occurrences_add(&state->unmerged, classified->request);
	state->could_merge += classified->could_merge;
	state->sectors += classified->request->sectors;
	majority_vote(&state->by_requests, classified->owner.party, 1);
}

/* A log is written in small steps on purpose, with a flush after each. */
static bool is_a_log(const struct finding_input *input, double count)
{
	return input->whole.loads[CLASS_FLUSHED_WRITE].count >= count / 4;
}

static int find(struct finding_input *input, const void *arg)
{
	const struct unmerged_state *state = arg;
	double count = state->unmerged.count;
	const struct party *party = majority_party(&state->by_requests, count);
	bool could_merge = state->could_merge >= count / 2;
	struct finding *finding;

	/* Only request queues merge, and only Q events tell whether they did. */
	if (count < MIN_REQUESTS || count < input->completed / 2.0 ||
	    !input->device->has_requests || !device_saw(input->device, EVENT_QUEUE) ||
	    is_a_log(input, count))
		return 0;
	finding = finding_add(input, could_merge ? SEVERITY_WARNING : SEVERITY_INFO,
			      state->unmerged.start_ns, state->unmerged.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "%s of %s on %s (%s of all) were sequential, yet not merged.",
			say_count(count, "request").text, say_size(state->sectors / count).text,
			device_title(input->device), say_share(count, input->completed).text);
	if (party)
		finding_evidence(finding, "Most came from %s.", party_title(party).text);
	if (could_merge) {
		finding_evidence(finding, "%s arrived while the one before was still in the queue.",
				 say_share(state->could_merge, count).text);
		finding_advice(finding, "Check that /sys/block/DEVICE/queue/nomerges is 0, and try "
					"the mq-deadline scheduler.");
	} else {
		finding_evidence(finding,
				 "%s arrived after the one before had gone to the device, too late "
				 "to merge.",
				 say_share(count - state->could_merge, count).text);
		finding_advice(finding, "Have the application use larger or batched I/O, or the "
					"page cache; for reads, check read_ahead_kb.");
	}
	finding_show_window(finding, input->info, "top", "");
	return 0;
}

const struct finding_kind unmerged_sequential_kind = {
	.name = "unmerged-sequential",
	.traits = TRAIT_UNMERGED,
	.state_bytes = sizeof(struct unmerged_state),
	.observe = observe,
	.find = find,
};
