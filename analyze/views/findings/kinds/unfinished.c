/* Requests that were long overdue when the trace ended. Young ones are no cause for alarm. */
#include "analyze/views/findings/evidence/pace.h"
#include "analyze/views/findings/kind.h"

/* More than a queue holds: then the completions were not recorded. */
#define MAX_HUNG 4096

struct unfinished_notes {
	struct occurrences overdue;
	uint64_t in_device;
	struct request oldest; /* its parts are gone */
	int64_t oldest_ns, peers_ns;
};

static void observe(void *arg, const struct sighting *sighting)
{
	struct unfinished_notes *notes = arg;

	occurrences_add(&notes->overdue, sighting->request);
	notes->in_device += sighting->request->stage == STAGE_IN_DEVICE;
	if (sighting->stalled_ns > notes->oldest_ns) {
		notes->oldest = *sighting->request;
		notes->oldest_ns = sighting->stalled_ns;
		notes->peers_ns = sighting->peers_ns;
	}
}

static bool could_have_completed(const struct device *device, const struct unfinished_notes *notes)
{
	return device_saw(device, EVENT_COMPLETE) ||
	       (device_saw(device, EVENT_QUEUE) && device_saw(device, EVENT_ISSUE) &&
		notes->overdue.count <= MAX_HUNG);
}

/*
 * A bio that never got a request may have been refused, as with RWF_NOWAIT, which leaves no event.
 */
static enum severity judge(const struct inquiry *inquiry, const struct unfinished_notes *notes)
{
	if (notes->oldest_ns < (inquiry_lost_events(inquiry) ? BEYOND_DOUBT_NS : HANG_MIN_NS) ||
	    inquiry_excuse_for_unfinished(inquiry) ||
	    (notes->oldest.stage == STAGE_SUBMITTED && inquiry->device->has_requests))
		return SEVERITY_INFO;
	if (!inquiry->completed || inquiry_lost_events(inquiry))
		return SEVERITY_WARNING;
	return SEVERITY_CRITICAL;
}

static int find(struct inquiry *inquiry, void *arg)
{
	const struct unfinished_notes *notes = arg;
	const struct request *oldest = &notes->oldest;
	const char *excuse = inquiry_excuse_for_unfinished(inquiry);
	struct finding *finding;

	if (!could_have_completed(inquiry->device, notes))
		return 0;
	finding = inquiry_add(inquiry, judge(inquiry, notes), notes->overdue.start_ns,
			      notes->overdue.end_ns);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "%s on %s had not completed when the trace ended, after %s%s.",
			say_count(notes->overdue.count, "request").text,
			device_title(inquiry->device), notes->overdue.count > 1 ? "up to " : "",
			format_duration(request_waited(oldest)).text);
	finding_evidence(finding, "%s %s, last seen %s.",
			 notes->overdue.count > 1 ? "The oldest is" : "It is",
			 say_request(oldest).text, request_whereabouts(oldest));
	if (notes->peers_ns)
		finding_evidence(finding, "Such requests otherwise took %s.",
				 format_duration(notes->peers_ns).text);
	if (!device_saw(inquiry->device, EVENT_COMPLETE))
		finding_evidence(finding, "The trace has no completion at all: either the device "
					  "hung, or the capture's mask (-a) left them out.");
	else if (excuse)
		finding_evidence(finding, "%s", excuse);
	else if (inquiry_lost_events(inquiry))
		finding_evidence(finding,
				 "The capture lost events, perhaps these completions too.");
	finding_advice(finding,
		       notes->in_device
			       ? "See whether /sys/block/DEVICE/inflight still counts them, and "
				 "read the kernel log for timeouts and hung tasks."
			       : "Look for a frozen or suspended device, a lost path or a cgroup "
				 "limit (io.max), and read the kernel log for hung tasks.");
	finding_set(finding, "request_id", json_count(oldest->id));
	finding_show_window(finding, inquiry->analysis, "requests", "--unfinished");
	return 0;
}

const struct finding_kind unfinished_kind = {
	.name = "unfinished",
	.traits = TRAIT_UNFINISHED,
	.notes_bytes = sizeof(struct unfinished_notes),
	.observe = observe,
	.find = find,
};
