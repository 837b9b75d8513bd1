/* The samples file records what threads, cgroups, CPUs and disks did, second by second. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/context/cgroups.h"
#include "capture/context/meta.h"
#include "capture/context/side_writer.h"
#include "formats/context/layout.h"
#include "formats/event.h"

/*
 * The kernel sends the final counters of each thread that exits (taskstats). /proc alone would miss
 * a command that runs between two samples, or show its I/O as that of the shell that reaped it.
 */
struct thread_exit {
	uint32_t pid;
	uint32_t thread_group; /* 0 before Linux 5.19 */
	uint32_t user;
	uint64_t lifetime_ns;
	char name[PROCESS_NAME_BYTES];
	uint64_t counters[IO_COUNTERS]; /* each rounded down to a multiple of 1024 */
	uint64_t major_faults;
};

typedef void thread_exit_handler(void *arg, const struct thread_exit *ended);

/* Decodes a struct taskstats of any version. */
struct thread_exit thread_exit_decode(const void *bytes, size_t length);

/* Returns a socket to poll, or -1 if the kernel lacks taskstats or refuses, as in a container. */
int exits_listen(int root);
/* Calls `handle` for each pending exit. Returns false if the kernel had to drop some. */
bool exits_read(int socket, thread_exit_handler *handle, void *arg);

/*
 * The thread sampler records who each thread is and what it reads and writes, storing only changes.
 * The figures come from /proc/PID/task/TID/io. /proc/PID/io also counts reaped children, so it only
 * tells which processes are worth a closer look.
 */
struct thread_sampler;

struct thread_sampler_options {
	int root;
	struct side_writer *writer;
	/* The capture began at this time. Older threads' earlier I/O is not counted. */
	uint64_t start_ticks; /* since boot, as in /proc/PID/stat */
	/* This returns what ioprio_get() does. It may be NULL. */
	int (*io_priority)(uint32_t pid);
	/* This is told of the threads that reach a disk. It may be NULL. */
	struct cgroup_sampler *cgroups;
};

struct thread_sampler *thread_sampler_create(const struct thread_sampler_options *options);
void thread_sampler_free(struct thread_sampler *sampler);

/* Writes what has changed. `since_ns` is the time of the previous sample. */
void thread_sampler_sample(struct thread_sampler *sampler, uint64_t since_ns);
/* After a sample, records the processes whose memory has grown since it was last read. */
void thread_sampler_add_growth(struct thread_sampler *sampler);
/* Adds what the thread did after it was last sampled. `elapsed_ns` is the capture's age. */
void thread_sampler_add_exit(struct thread_sampler *sampler, const struct thread_exit *ended,
			     uint64_t since_ns, uint64_t elapsed_ns);
/* Makes the next sample describe every thread again. */
void thread_sampler_repeat(struct thread_sampler *sampler);

/* The sampler is the thread that writes NAME.samples.jsonl, about once a second. */
struct sampler;

/* Everything but the writer is copied. */
struct sampler_options {
	int root;
	bool root_is_real; /* so that the kernel may be asked about the pids in it */
	const struct device_list *devices;
	struct side_writer *writer;
	int64_t start_ns; /* of the capture */
};

int sampler_start(struct sampler **sampler, const struct sampler_options *options);

/*
 * Takes a last sample and frees the sampler, which may be NULL. If that is not done by the
 * deadline, this detaches the thread and returns false, and the writer must then never be freed.
 */
bool sampler_stop(struct sampler *sampler, int64_t deadline_ns);
