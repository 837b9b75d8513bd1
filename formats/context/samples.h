/* Streams the samples in NAME.samples.jsonl, oldest first. */
#pragma once

#include "formats/context/layout.h"
#include "formats/context/meta.h"
#include "formats/context/resources.h"

/* What a thread itself did during one sample, on all devices. */
struct thread_io {
	uint32_t pid;
	uint64_t counters[IO_COUNTERS];
	uint64_t major_faults;
	uint64_t swap_bytes; /* of its whole process; known only if it had major faults */
};

struct disk_state {
	uint32_t device;
	uint64_t in_flight;
	uint64_t completed; /* reads, writes, discards and flushes since boot */
};

struct sample {
	uint64_t from_ns, to_ns; /* on the trace's own clock */
	uint64_t cpu_ticks;      /* that passed, on all CPUs together */
	uint64_t iowait_ticks;
	bool exits_missed; /* what threads did between their last sample and their end is unknown */
	struct thread_io *threads; /* only those whose counters changed */
	size_t thread_count;
	struct disk_state *disks; /* only those with requests in flight */
	size_t disk_count;
	struct resources resources; /* only with SAMPLE_WITH_RESOURCES */
};

/* Rounds a sum of shares of counters, and caps it, since a damaged file may hold any number. */
static inline int64_t whole_count(double sum)
{
	return (int64_t)(MIN(sum, 0x1p62) + 0.5);
}

enum sample_detail {
	SAMPLE_WITHOUT_THREADS, /* much faster */
	SAMPLE_WITH_THREADS,
	SAMPLE_WITH_RESOURCES, /* and with threads */
};

struct samples;

/* Returns NULL if there are none, or without memory. The other calls take NULL. */
struct samples *samples_open(struct meta *meta, enum sample_detail detail);
void samples_free(struct samples *samples);

/* `share` of the sample, above 0 and up to 1, lies in the span. Returns 0 to go on. */
typedef int sample_visitor(void *arg, const struct sample *sample, double share);

/*
 * Visits the samples that overlap a span on the trace's own clock. Spans must be asked for in
 * order. Returns the visitor's first result that is not 0.
 */
int samples_visit(struct samples *samples, uint64_t from_ns, uint64_t to_ns, sample_visitor *visit,
		  void *arg);
