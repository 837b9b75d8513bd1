/* Most requests are pieces of bios that were too large for the device. */
#include "analyze/views/findings/kind.h"

#define MIN_BIOS 8
#define MANY_PIECES 4
#define SMALL_PIECE_SECTORS 64 /* 32 KiB */

struct splitting_notes {
	struct occurrences pieces;
	double piece_sectors;
	uint32_t largest_sectors;
	double bios, bio_sectors;
	uint64_t example_id;
};

static void observe(void *arg, const struct sighting *sighting)
{
	struct splitting_notes *notes = arg;
	const struct request *request = sighting->request;
	const struct part *part = request->parts;

	occurrences_add(&notes->pieces, request);
	notes->piece_sectors += request->sectors;
	notes->largest_sectors = MAX(notes->largest_sectors, request->sectors);
	if (part->sector != part->bio->sector)
		return;
	notes->bios++;
	notes->bio_sectors += part->bio->sectors;
	if (!notes->example_id)
		notes->example_id = request->id;
}

static const char *advise(bool is_layer)
{
	if (is_layer)
		return "A volume or an array cuts I/O at its stripes or blocks by design. If the "
		       "devices beneath are short of IOPS, a larger chunk size makes fewer pieces.";
	return "Raise /sys/block/DEVICE/queue/max_sectors_kb if max_hw_sectors_kb allows. "
	       "Otherwise look at max_segments.";
}

static int find(struct inquiry *inquiry, void *arg)
{
	const struct splitting_notes *notes = arg;
	double pieces = notes->pieces.count;
	bool many = pieces >= MANY_PIECES * notes->bios;
	bool small = notes->piece_sectors <= SMALL_PIECE_SECTORS * pieces;
	bool is_layer = device_is_bio_based(inquiry->device);
	struct finding *finding;

	if (notes->bios < MIN_BIOS || pieces < inquiry->completed / 2.0 || !(many || small))
		return 0;
	finding =
		inquiry_add(inquiry, many && small && !is_layer ? SEVERITY_WARNING : SEVERITY_INFO,
			    notes->pieces.start_ns, notes->pieces.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "On %s, %s of %s on average were split into %s of at most %s.",
			device_title(inquiry->device), say_count(notes->bios, "bio").text,
			say_size(notes->bio_sectors / notes->bios).text,
			say_count(pieces, "request").text, say_size(notes->largest_sectors).text);
	finding_evidence(finding, "These pieces were %s of its requests.",
			 say_share(pieces, inquiry->completed).text);
	finding_advice(finding, advise(is_layer));
	finding_show_request(finding, inquiry->analysis, notes->example_id);
	return 0;
}

const struct finding_kind heavy_splitting_kind = {
	.name = "heavy-splitting",
	.traits = TRAIT_PIECE,
	.notes_bytes = sizeof(struct splitting_notes),
	.observe = observe,
	.find = find,
};
