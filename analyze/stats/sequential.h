/*
 * Finds sequential runs in a series of I/Os, even where several runs are interleaved. When the
 * series jumps elsewhere, the run that it leaves is remembered for MAX_SUSPENDED_RUNS further
 * jumps, and resumes if an I/O starts where it stopped.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_SUSPENDED_RUNS 256
#define RUN_HASH_BITS 11
/* This bounds the search where many runs end at one sector. */
#define MAX_RUN_PROBES 8
/* Random I/O resumes a run by chance now and then, but seldom this often in a row. */
#define MIN_RESUMED_RUN_IOS 4

struct run {
	uint64_t end_sector;
	uint64_t sectors;
	uint64_t ios;   /* 0 in a new run, and in a suspended one that has since resumed */
	int64_t tag;    /* the caller's own value, which stays with the run */
	uint16_t older; /* the jump that suspended the next run in the same hash chain */
	bool resumed;
};

static inline bool run_is_sequential(const struct run *run)
{
	return run->ios >= (run->resumed ? MIN_RESUMED_RUN_IOS : 2);
}

/* A zeroed detector has seen no I/O. */
struct run_detector {
	struct run current;
	uint16_t jumps;                           /* wraps */
	struct run suspended[MAX_SUSPENDED_RUNS]; /* a ring, indexed by jump */
	uint16_t chains[1 << RUN_HASH_BITS]; /* the latest jump for each hash of an end sector */
};

static inline uint16_t *run_detector_chain(struct run_detector *detector, uint64_t sector)
{
	return &detector->chains[sector * 0x9e3779b97f4a7c15 >> (64 - RUN_HASH_BITS)];
}

/* Returns the suspended run that the next jump will forget. */
static inline struct run *run_detector_oldest(struct run_detector *detector)
{
	return &detector->suspended[(detector->jumps + 1) % MAX_SUSPENDED_RUNS];
}

/* Suspends the current run, and makes current the one that ends at `sector`, or else a new one. */
static inline void run_detector_jump(struct run_detector *detector, uint64_t sector)
{
	uint16_t *chain = run_detector_chain(detector, detector->current.end_sector), jump;
	struct run *run = run_detector_oldest(detector);

	*run = detector->current;
	run->older = *chain;
	*chain = ++detector->jumps;
	jump = *run_detector_chain(detector, sector);
	for (int i = 0;
	     i < MAX_RUN_PROBES && (uint16_t)(detector->jumps - jump) < MAX_SUSPENDED_RUNS; i++) {
		run = &detector->suspended[jump % MAX_SUSPENDED_RUNS];
		if (run->end_sector == sector && run->ios) {
			detector->current = *run;
			detector->current.resumed = true;
			run->ios = 0;
			return;
		}
		jump = run->older;
	}
	detector->current = (struct run){ .end_sector = sector };
}

/* Adds an I/O that starts where the current run ends. */
static inline void run_detector_extend(struct run_detector *detector, uint32_t sectors)
{
	detector->current.end_sector += sectors;
	detector->current.sectors += sectors;
	detector->current.ios++;
}

/* Adds any I/O and returns its run. */
static inline struct run *run_detector_add(struct run_detector *detector, uint64_t sector,
					   uint32_t sectors)
{
	if (sector != detector->current.end_sector)
		run_detector_jump(detector, sector);
	run_detector_extend(detector, sectors);
	return &detector->current;
}
