/* Small sequential I/O that reached the device one bio at a time. */
#include "analyze/views/findings/kind.h"

#define MIN_REQUESTS 100

struct unmerged_notes {
	struct occurrences unmerged;
	uint64_t could_merge;
	double sectors;
	struct majority by_requests;
};

static void observe(void *arg, const struct sighting *sighting)
{
	struct unmerged_notes *notes = arg;

	occurrences_add(&notes->unmerged, sighting->request);
	notes->could_merge += sighting->could_merge;
	notes->sectors += sighting->request->sectors;
	majority_vote(&notes->by_requests, sighting->program, 1);
}

/* A log is written in small steps on purpose, with a flush after each. */
static bool is_a_log(const struct inquiry *inquiry, double count)
{
	return inquiry->whole.loads[CLASS_FLUSHED_WRITE].count >= count / 4;
}

static int find(struct inquiry *inquiry, void *arg)
{
	const struct unmerged_notes *notes = arg;
	double count = notes->unmerged.count;
	const struct process *program = majority_winner(&notes->by_requests, count);
	bool could_merge = notes->could_merge >= count / 2;
	struct finding *finding;

	/* Only request queues merge, and only Q events tell whether they did. */
	if (count < MIN_REQUESTS || count < inquiry->completed / 2.0 ||
	    !inquiry->device->has_requests || !device_saw(inquiry->device, EVENT_QUEUE) ||
	    is_a_log(inquiry, count))
		return 0;
	finding = inquiry_add(inquiry, could_merge ? SEVERITY_WARNING : SEVERITY_INFO,
			      notes->unmerged.start_ns, notes->unmerged.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "%s of %s on %s (%s of all) were sequential, yet not merged.",
			say_count(count, "request").text, say_size(notes->sectors / count).text,
			device_title(inquiry->device), say_share(count, inquiry->completed).text);
	if (program)
		finding_evidence(finding, "Most came from %s.", program_title(program).text);
	if (could_merge) {
		finding_evidence(finding, "%s arrived while the one before was still in the queue.",
				 say_share(notes->could_merge, count).text);
		finding_advice(finding, "Check that /sys/block/DEVICE/queue/nomerges is 0, and try "
					"the mq-deadline scheduler.");
	} else {
		finding_evidence(finding,
				 "%s arrived after the one before had gone to the device, too late "
				 "to merge.",
				 say_share(count - notes->could_merge, count).text);
		finding_advice(finding, "Have the application use larger or batched I/O, or the "
					"page cache; for reads, check read_ahead_kb.");
	}
	finding_show_window(finding, inquiry->analysis, "top", "");
	return 0;
}

const struct finding_kind unmerged_sequential_kind = {
	.name = "unmerged-sequential",
	.traits = TRAIT_UNMERGED,
	.notes_bytes = sizeof(struct unmerged_notes),
	.observe = observe,
	.find = find,
};
