/* The driver handed requests back to the queue. */
#include "analyze/views/findings/kind.h"

#define MIN_REQUESTS 5
#define MIN_SHARE 0.01
#define WARNING_SHARE 0.1

struct requeue_notes {
	struct occurrences requeued;
	uint64_t requeues;
	double latency_ns, sectors;
	uint64_t slowest_id;
	int64_t slowest_ns;
};

static void observe(void *arg, const struct sighting *sighting)
{
	struct requeue_notes *notes = arg;
	const struct request *request = sighting->request;

	if (!op_has_bios(request->op))
		return;
	occurrences_add(&notes->requeued, request);
	notes->requeues += request->requeues;
	notes->latency_ns += MAX(sighting->latency_ns, 0);
	notes->sectors += request->sectors;
	if (!notes->slowest_id || sighting->latency_ns > notes->slowest_ns) {
		notes->slowest_id = request->id;
		notes->slowest_ns = sighting->latency_ns;
	}
}

static int find(struct inquiry *inquiry, void *arg)
{
	const struct requeue_notes *notes = arg;
	struct load all = phase_total(&inquiry->whole);
	double count = notes->requeued.count, mean_ns;
	struct finding *finding;
	bool hurts;

	if (count < MIN_REQUESTS || count < MIN_SHARE * inquiry->completed)
		return 0;
	mean_ns = notes->latency_ns / count;
	hurts = count >= WARNING_SHARE * inquiry->completed ||
		is_slower_than(HURTFUL_NS, mean_ns, notes->sectors / count);
	finding = inquiry_add(inquiry, hurts ? SEVERITY_WARNING : SEVERITY_INFO,
			      notes->requeued.start_ns, notes->requeued.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "The driver of %s handed back %s (%s of all) to be sent again.",
			device_title(inquiry->device), say_count(count, "request").text,
			say_share(count, inquiry->completed).text);
	if (notes->requeues > notes->requeued.count)
		finding_evidence(finding, "Some came back more than once: %s in all.",
				 say_count(notes->requeues, "requeue").text);
	if (mean_ns && all.count)
		finding_evidence(finding, "They took %s on average, and all requests together %s.",
				 say_time(mean_ns).text, say_time(all.latency_ns / all.count).text);
	finding_advice(finding, "The device or its adapter was probably busy or full. Lower "
				"/sys/block/DEVICE/device/queue_depth, and read the kernel log "
				"for resets and path changes.");
	finding_show_request(finding, inquiry->analysis, notes->slowest_id);
	return 0;
}

const struct finding_kind requeues_kind = {
	.name = "requeues",
	.traits = TRAIT_REQUEUED,
	.notes_bytes = sizeof(struct requeue_notes),
	.observe = observe,
	.find = find,
};
