#include "analyze/views/findings/kind.h"

const struct finding_kind *const finding_kinds[] = {
	&io_errors_kind,     &stall_kind,       &unfinished_kind,      &noisy_neighbour_kind,
	&latency_spike_kind, &flush_bound_kind, &queue_bound_kind,     &device_bound_kind,
	&requeues_kind,      &misaligned_kind,  &heavy_splitting_kind, &unmerged_sequential_kind,
};

size_t kind_rank(const struct finding_kind *kind)
{
	size_t rank = 0;

	while (finding_kinds[rank] != kind)
		rank++;
	return rank;
}

const char *inquiry_excuse_for_unfinished(const struct inquiry *inquiry)
{
	const struct warnings *warnings = &inquiry->analysis->warnings;

	if (warnings_have(warnings, "missing-cpu") || warnings_have(warnings, "truncated") ||
	    warnings_have(warnings, "damaged"))
		return "Part of the capture is missing, and the completions may be in that part.";
	if (!device_saw(inquiry->device, EVENT_QUEUE) &&
	    !device_saw(inquiry->device, EVENT_REQUEUE))
		return "The capture left out some kinds of event. Without R, a request that was "
		       "sent twice looks just like this.";
	return NULL;
}

struct finding *inquiry_add(struct inquiry *inquiry, enum severity severity, int64_t start_ns,
			    int64_t end_ns)
{
	return findings_add(inquiry->findings, &(struct finding){ .kind = inquiry->kind,
								  .device = inquiry->device,
								  .severity = severity,
								  .start_ns = start_ns,
								  .end_ns = end_ns });
}

const char *inquiry_advice_without_service(const struct inquiry *inquiry)
{
	if (inquiry->traced_beneath)
		return "See in the report's stack how much of the time this layer added. If most, "
		       "look at its own work (encryption, parity, metadata); if little, at the "
		       "devices beneath.";
	if (!device_is_bio_based(inquiry->device))
		return "Without D events the trace cannot tell queue from device: record again "
		       "with no mask (-a).";
	return "The trace cannot tell queue from device at this layer: trace any disks beneath it "
	       "too.";
}
