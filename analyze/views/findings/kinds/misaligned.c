/* Requests of 4 KiB or more that start between two 4 KiB blocks. */
#include "analyze/views/findings/finding.h"

#define MIN_REQUESTS 20
#define MIN_SHARE 0.1

struct misaligned_state {
	struct occurrences misaligned;
	uint64_t writes;
	unsigned offsets; /* a bit for each first sector modulo ALIGNED_SECTORS */
};

static void observe(void *arg, const struct classified_request *classified)
{
	struct misaligned_state *state = arg;
	const struct request *request = classified->request;

	/* XFS addresses its log and headers by sector, and knows the device's block size. */
	if (request->sectors < ALIGNED_SECTORS || request->categories & CATEGORY_META)
		return;
	occurrences_add(&state->misaligned, request);
	state->writes += request->op == OP_WRITE;
	state->offsets |= 1u << request->sector % ALIGNED_SECTORS;
}

static bool is_common(uint64_t count, const struct finding_input *input)
{
	return count >= MIN_REQUESTS && count >= MIN_SHARE * input->completed;
}

static int find(struct finding_input *input, const void *arg)
{
	const struct misaligned_state *state = arg;
	const struct occurrences *misaligned = &state->misaligned;
	struct finding *finding;

	if (!is_common(misaligned->count, input))
		return 0;
	finding = finding_add(input,
			      is_common(state->writes, input) ? SEVERITY_WARNING : SEVERITY_INFO,
			      misaligned->start_ns, misaligned->end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "%s on %s (%s of all) did not start on a 4 KiB boundary.",
			say_count(misaligned->count, "request").text, device_title(input->device),
			say_share(misaligned->count, input->completed).text);
	if (state->writes)
		finding_evidence(finding,
				 "%s of them wrote, and a device with 4 KiB blocks must read each "
				 "partly written block first.",
				 say_share(state->writes, misaligned->count).text);
	if (__builtin_popcount(state->offsets) == 1) {
		finding_evidence(finding, "Each started %s past a boundary.",
				 say_count(__builtin_ctz(state->offsets), "sector").text);
		finding_advice(finding,
			       "One offset for all suggests a misplaced partition or volume: "
			       "check its start with `lsblk -t` or `parted align-check`.");
	} else {
		finding_evidence(finding, "Their offsets from a boundary varied.");
		finding_advice(
			finding,
			"That suggests the software above, not the partition: an application's "
			"direct I/O, or a file system with blocks under 4 KiB.");
	}
	finding_show_window(finding, input->info, "requests", "--slowest 20");
	return 0;
}

const struct finding_kind misaligned_kind = {
	.name = "misaligned",
	.traits = TRAIT_MISALIGNED,
	.state_bytes = sizeof(struct misaligned_state),
	.observe = observe,
	.find = find,
};
