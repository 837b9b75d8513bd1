/* Streams the samples in NAME.samples.jsonl, oldest first. */
#pragma once

#include "formats/context/layout.h"
#include "formats/context/meta.h"

/* What a thread itself did during one sample, on all devices. */
struct thread_io {
	uint32_t pid;
	uint64_t counters[IO_COUNTERS];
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
	/* Only threads and disks whose counters changed. */
	struct thread_io *threads;
	size_t thread_count;
	struct disk_state *disks;
	size_t disk_count;
};

/* How much of the sample lies between two times, from 0 to 1. */
static inline double sample_share(const struct sample *sample, uint64_t from_ns, uint64_t to_ns)
{
	from_ns = MAX(from_ns, sample->from_ns);
	to_ns = MIN(to_ns, sample->to_ns);
	if (to_ns <= from_ns)
		return 0;
	return (double)(to_ns - from_ns) / (double)(sample->to_ns - sample->from_ns);
}

enum sample_detail {
	SAMPLE_WITHOUT_THREADS, /* much faster */
	SAMPLE_WITH_THREADS,
};

struct samples;

/* NULL if there are none, or without memory. The other calls take NULL. */
struct samples *samples_open(struct meta *meta, enum sample_detail detail);
void samples_close(struct samples *samples);

/* The next sample, which lasts until the next call, or NULL at the end. */
const struct sample *samples_next(struct samples *samples);
