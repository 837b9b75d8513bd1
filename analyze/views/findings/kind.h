/*
 * A kind of finding is one file in kinds/ and one row in kind.c. docs/findings.md states its rules.
 */
#pragma once

#include "analyze/views/findings/blame/ledger.h"
#include "analyze/views/findings/evidence/phases.h"
#include "analyze/views/findings/finding.h"
#include "analyze/views/section.h"

/* All that is known of one device when the trace has ended. */
struct inquiry {
	const struct analysis *analysis;
	const struct device *device;
	bool traced_beneath; /* it is a layer, and the trace also holds a device under it */
	const struct phases *phases;
	struct phase whole; /* the phases together; they leave out the requests of a long stall */
	uint64_t completed; /* reads, writes and discards */
	const struct ledger *ledger;
	struct findings *findings;
	size_t first_finding; /* this device's begin here */
	const struct finding_kind *kind;
};

struct finding_kind {
	const char *name;
	bool about_time;        /* two such may be one incident */
	bool comes_in_episodes; /* many on one device are told as one */
	/*
	 * A kind that must see requests names their traits, so that the rest cost it nothing. Its
	 * notes on a device begin zeroed, and if it saw no request it is not asked to find.
	 */
	unsigned traits;
	size_t notes_bytes;
	void (*observe)(void *notes, const struct sighting *sighting);
	int (*find)(struct inquiry *inquiry, void *notes);
};

extern const struct finding_kind io_errors_kind, stall_kind, unfinished_kind, noisy_neighbour_kind,
	latency_spike_kind, flush_bound_kind, queue_bound_kind, device_bound_kind, requeues_kind,
	misaligned_kind, heavy_splitting_kind, unmerged_sequential_kind;

#define KIND_COUNT 12

/* In the order in which they are asked, and in which equally serious findings are shown. */
extern const struct finding_kind *const finding_kinds[KIND_COUNT];

size_t kind_rank(const struct finding_kind *kind);

static inline bool inquiry_is_partial(const struct inquiry *inquiry)
{
	return report_is_partial(inquiry->analysis);
}

static inline bool inquiry_lost_events(const struct inquiry *inquiry)
{
	const struct device_tally *tally = &inquiry->device->tally;

	return tally->lost || tally->orphans > tally->orphans_at_start ||
	       tracker_totals(inquiry->analysis->tracker)->loss_marks;
}

/* Why a request may look unfinished though it is not, as a sentence; or NULL. */
const char *inquiry_excuse_for_unfinished(const struct inquiry *inquiry);

/* What to try where the device has no service time to tell its queue from itself. */
const char *inquiry_advice_without_service(const struct inquiry *inquiry);

/* Adds a finding of the present kind and device; see findings_add(). */
struct finding *inquiry_add(struct inquiry *inquiry, enum severity severity, int64_t start_ns,
			    int64_t end_ns);
