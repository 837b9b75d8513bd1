/*
 * Records who each thread is and what it reads and writes, storing only changes.
 *
 * The figures come from /proc/PID/task/TID/io. /proc/PID/io also counts the children that the
 * process has reaped, so it only tells which processes are worth a closer look.
 */
#pragma once

#include "capture/context/exits.h"
#include "capture/context/journal.h"

struct thread_sampler;

struct thread_sampler_options {
	int root;
	struct journal *journal;
	/*
	 * When the capture began. What older threads had done by the first sample is not counted.
	 */
	uint64_t start_ticks; /* since boot, as in /proc/PID/stat */
	/* Returns what ioprio_get() does. May be NULL. */
	int (*io_priority)(uint32_t pid);
};

struct thread_sampler *thread_sampler_create(const struct thread_sampler_options *options);
void thread_sampler_free(struct thread_sampler *sampler);

/* Adds what changed to the journal. `since_ns` is the time of the previous sample. */
void thread_sampler_sample(struct thread_sampler *sampler, uint64_t since_ns);
/* Adds what the thread did after it was last sampled. `elapsed_ns` is the capture's age. */
void thread_sampler_add_exit(struct thread_sampler *sampler, const struct thread_exit *ended,
			     uint64_t since_ns, uint64_t elapsed_ns);
/* Makes the next sample say again who every thread is. */
void thread_sampler_repeat(struct thread_sampler *sampler);
