/*
 * A device's history as a bounded run of phases, each of about even latency. When they run out, the
 * most alike neighbours are joined. So a bad quarter of a second keeps its edges in a trace of
 * hours, where buckets of equal width would average it away.
 */
#pragma once

#include "analyze/views/findings/evidence/load.h"
#include "analyze/views/findings/evidence/programs.h"

#define SLICE_NS (20 * NS_PER_MS)
#define SLICE_REQUESTS 8
#define IDLE_NS NS_PER_S

/* The requests that ended in a stretch of time. */
struct phase {
	int64_t start_ns, end_ns;
	int64_t active_ns; /* its length, less long idle gaps */
	struct majority by_sectors;
	struct load loads[CLASS_COUNT];
};

/* Zeroed is empty. */
struct phases {
	struct phase slice; /* the one being filled */
	uint32_t slice_requests;
	struct phase *list;
	size_t count, capacity;
	double alike; /* a slice no more distant than this joins the last phase at once */
};

/* Ends the slice and begins one for a request. */
int phases_turn(struct phases *phases, int64_t start_ns, int64_t end_ns);

/* The slice that takes a request which ran between these times, or NULL without memory. */
static inline struct phase *phases_slice(struct phases *phases, int64_t start_ns, int64_t end_ns)
{
	struct phase *slice = &phases->slice;

	if (unlikely(!phases->slice_requests || end_ns - slice->end_ns >= IDLE_NS ||
		     (end_ns - slice->start_ns >= SLICE_NS &&
		      phases->slice_requests >= SLICE_REQUESTS)) &&
	    phases_turn(phases, start_ns, end_ns))
		return NULL;
	phases->slice_requests++;
	slice->end_ns = end_ns;
	return slice;
}

/* Ends the slice, so that `list` holds everything. */
int phases_close_slice(struct phases *phases);
void phases_free(struct phases *phases);
/* The baseline: the quarter of the time in which this class was fastest. */
struct phase phases_quiet(const struct phases *phases, enum io_class class);

/* `sum` may be zeroed. */
void phase_add(struct phase *sum, const struct phase *phase);
/* Reads, writes and discards together. */
struct load phase_total(const struct phase *phase);
/* The program that moved most of its data, or NULL if none surely did. */
const struct process *phase_main_program(const struct phase *phase);
/* An amount within it, for each second. */
double phase_rate(const struct phase *phase, double amount);
/* The mean number of requests between Q and C, by Little's law. */
double phase_outstanding(const struct phase *phase);
