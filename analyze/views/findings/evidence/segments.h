/*
 * A device's history is kept as a bounded list of segments, each of roughly even latency. When the
 * list is full, the most similar neighbours are joined. A bad quarter of a second therefore keeps
 * its edges in a trace of hours, where buckets of equal width would average it away.
 */
#pragma once

#include "analyze/views/findings/evidence/baseline.h"

/* Sums over requests of one class. Zeroed is empty. An absent time counts as 0. */
struct load {
	double count;
	double sectors;
	double sequential; /* requests that began where an earlier one ended */
	double depth;      /* requests in the device at each issue */
	double latency_ns, queue_ns, service_ns, flush_ns;
	int64_t longest_ns;
	int64_t first_ns; /* when the first of them to end began */
};

static inline void load_count(struct load *load, const struct request *request, int64_t latency_ns,
			      bool sequential)
{
	if (unlikely(!load->count++))
		load->first_ns = request->ended_ns - latency_ns;
	load->sectors += request->sectors;
	load->sequential += sequential;
	load->depth += request->in_device_on_issue;
	load->latency_ns += latency_ns;
	load->queue_ns += MAX(request->queue_ns, 0);
	load->service_ns += MAX(request->service_ns, 0);
	if (request->flush_ns > 0)
		load->flush_ns += request->flush_ns;
	load->longest_ns = MAX(load->longest_ns, latency_ns);
}

void load_add(struct load *load, const struct load *other);
/* Divides each sum by the count, and leaves the count as it is. */
struct load load_means(const struct load *load);
/* Returns the mean felt latency without the slowest request, so that one outlier is no episode. */
double load_level(const struct load *load, enum io_class class);

#define SLICE_NS (20 * NS_PER_MS)
#define SLICE_REQUESTS 8
#define IDLE_NS NS_PER_S

/* The requests that ended in a stretch of time. */
struct segment {
	int64_t start_ns, end_ns;
	int64_t active_ns; /* its length, less long idle gaps */
	struct majority by_sectors;
	struct load loads[CLASS_COUNT];
};

/* Zeroed is empty. */
struct segments {
	struct segment slice; /* the one being filled */
	uint32_t slice_requests;
	struct segment *list;
	size_t count, capacity;
	double alike; /* a slice closer than this to the last segment is joined to it */
};

/* Closes the current slice, and opens one for a request that ran between these times. */
int segments_next_slice(struct segments *segments, int64_t start_ns, int64_t end_ns);

/* Returns the slice for a request that ran between these times, or NULL without memory. */
static inline struct segment *segments_slice(struct segments *segments, int64_t start_ns,
					     int64_t end_ns)
{
	struct segment *slice = &segments->slice;

	if (unlikely(!segments->slice_requests || end_ns - slice->end_ns >= IDLE_NS ||
		     (end_ns - slice->start_ns >= SLICE_NS &&
		      segments->slice_requests >= SLICE_REQUESTS)) &&
	    segments_next_slice(segments, start_ns, end_ns))
		return NULL;
	segments->slice_requests++;
	slice->end_ns = end_ns;
	return slice;
}

/* Makes a copy whose `list` includes the open slice. Free it even if this fails. */
int segments_snapshot(struct segments *copy, const struct segments *segments);
void segments_free(struct segments *segments);
/* Returns the quarter of the time in which this class was fastest. */
struct segment segments_quiet(const struct segments *segments, enum io_class class);

/* `sum` may be zeroed. */
void segment_add(struct segment *sum, const struct segment *segment);
/* Sums the reads, writes and discards. */
struct load segment_total(const struct segment *segment);
/* The program that moved most of its data, or NULL if none surely did. */
const struct party *segment_main_party(const struct segment *segment);
/* Converts an amount within the segment to a rate per second. */
double segment_rate(const struct segment *segment, double amount);
/* The mean number of requests between Q and C, by Little's law. */
double segment_outstanding(const struct segment *segment);
