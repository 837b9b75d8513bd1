/*
 * Runs the stages of a pipeline on a few threads. Each stage is a queue of numbered jobs, which run
 * one at a time and in order, on whichever thread is free. So no result depends on the threads.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_THREADS 1024
#define CACHE_LINE_BYTES 64

struct workers;

/*
 * `threads` includes the caller's, and 0 stands for the CPUs that the process may use. Threads are
 * started only when there is work for them. Returns NULL for one thread, or without memory.
 */
struct workers *workers_create(unsigned threads);
/* Returns the number of threads besides the caller's. */
unsigned workers_count(const struct workers *workers);
/* Every queue must have been stopped. */
void workers_free(struct workers *workers);

/* Set the first four, and zero the rest. Only one thread at a time may submit and await. */
struct job_queue {
	struct workers *workers; /* If this is NULL, each job runs when it is awaited. */
	void (*run)(void *arg, uint64_t job);
	void *arg;
	unsigned slots; /* the most jobs that its user keeps unfinished */

	uint64_t submitted, done;
	uint64_t awaited; /* the value of `done` at which a sleeping caller is woken */
	int64_t next_poll_ns;
	unsigned polls_to_skip;
	bool is_running, is_offered;
	struct job_queue *next_offered;
};

/* Adds a job. The first is number 0. */
void jobs_submit(struct job_queue *queue);
/* Returns once `count` jobs are done. It runs them itself unless another thread is doing so. */
void jobs_await(struct job_queue *queue, uint64_t count);
/*
 * This is for looking at what the jobs change, as for progress, without holding them up. Up to
 * twenty times a second, and always without workers, it awaits every job and returns true.
 */
bool jobs_poll_idle(struct job_queue *queue);
/* Drops the jobs that have not begun, and waits for the one that has. */
void jobs_stop(struct job_queue *queue);
