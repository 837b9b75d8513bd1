/* Most requests are pieces of bios that were too large for the device. */
#include "analyze/views/findings/finding.h"

#define MIN_BIOS 8
#define MANY_PIECES 4
#define SMALL_PIECE_SECTORS 64 /* 32 KiB */

struct splitting_state {
	struct occurrences pieces;
	double piece_sectors;
	uint32_t largest_sectors;
	double bios, bio_sectors;
	uint64_t example_id;
};

static void observe(void *arg, const struct classified_request *classified)
{
	struct splitting_state *state = arg;
	const struct request *request = classified->request;
	const struct part *part = request->parts;

	occurrences_add(&state->pieces, request);
	state->piece_sectors += request->sectors;
	state->largest_sectors = MAX(state->largest_sectors, request->sectors);
	if (part->sector != part->bio->sector)
		return;
	state->bios++;
	state->bio_sectors += part->bio->sectors;
	if (!state->example_id)
		state->example_id = request->id;
}

static const char *advise(bool is_layer)
{
	if (is_layer)
		return "A volume or an array cuts I/O at its stripes or blocks by design. If the "
		       "devices beneath are short of IOPS, a larger chunk size makes fewer pieces.";
	return "Raise /sys/block/DEVICE/queue/max_sectors_kb if max_hw_sectors_kb allows. "
	       "Otherwise look at max_segments.";
}

static int find(struct finding_input *input, const void *arg)
{
	const struct splitting_state *state = arg;
	double pieces = state->pieces.count;
	bool many = pieces >= MANY_PIECES * state->bios;
	bool small = state->piece_sectors <= SMALL_PIECE_SECTORS * pieces;
	bool is_layer = device_is_bio_based(input->device);
	struct finding *finding;

	if (state->bios < MIN_BIOS || pieces < input->completed / 2.0 || !(many || small))
		return 0;
	finding = finding_add(input, many && small && !is_layer ? SEVERITY_WARNING : SEVERITY_INFO,
			      state->pieces.start_ns, state->pieces.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "On %s, %s of %s on average were split into %s of at most %s.",
			device_title(input->device), say_count(state->bios, "bio").text,
			say_size(state->bio_sectors / state->bios).text,
			say_count(pieces, "request").text, say_size(state->largest_sectors).text);
	finding_evidence(finding, "These pieces were %s of its requests.",
			 say_share(pieces, input->completed).text);
	finding_advice(finding, advise(is_layer));
	finding_show_request(finding, input->info, state->example_id);
	return 0;
}

const struct finding_kind heavy_splitting_kind = {
	.name = "heavy-splitting",
	.traits = TRAIT_PIECE,
	.state_bytes = sizeof(struct splitting_state),
	.observe = observe,
	.find = find,
};
