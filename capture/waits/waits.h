/*
 * Records the side stream, for --waits and --call-stacks. It has its own ftrace instance, thread,
 * queue and ring, so that no flood of its events can displace a block event.
 */
#pragma once

#include "capture/context/context.h"
#include "capture/system/targets.h"
#include "formats/events/side_event.h"

#define MAX_STACK_SAMPLING 4096

struct waits;

/* These are called on the side stream's own thread. A zeroed listener hears nothing. */
struct waits_listener {
	void *arg;
	void (*event)(void *arg, const struct side_event *event); /* in time order */
	void (*advance)(void *arg, uint64_t until_ns); /* it has had every event up to this time */
};

/* Everything pointed to must outlive the recording. */
struct waits_options {
	const struct targets *targets;
	bool sleeps;             /* record all that --waits stands for */
	uint32_t stack_sampling; /* keep one submission's stack in about this many; 0 for none */
	size_t cpu_count;
	size_t file_count; /* CPU N writes to file N modulo this */
	size_t buffer_kib; /* for each CPU */
	bool compress;
	uint64_t max_bytes;  /* the stream ends once it is this long; 0 for no limit */
	uint64_t ring_bytes; /* keep this much for waits_dump(), and write nothing; or 0 */
	struct waits_listener listener;
};

struct waits_totals {
	uint64_t events, lost, bytes;
	uint64_t gaps;
	bool is_at_limit; /* it ended early, at `max_bytes` */
};

/* Prepares the kernel, and warns of what it cannot record. `output` is unused with a ring. */
int waits_create(struct waits **waits, const struct waits_options *options,
		 const struct context_output *output, struct error *error);
int waits_start(struct waits *waits, struct error *error);
/* Switches recording off. It does not wait. */
void waits_stop(struct waits *waits);
/* This becomes readable once all that was recorded is written. It is -1 with a ring. */
int waits_done_fd(const struct waits *waits);
/* Removes the instance and the probes, even while the output hangs. */
void waits_leave_kernel(struct waits *waits);
/* Call this after waits_leave_kernel(). Returns the output's failure, if any. */
int waits_result(struct waits *waits, struct waits_totals *totals, struct error *error);
void waits_free(struct waits *waits);

/* Writes that span of the ring as a stream that stands alone. One other thread may call it. */
int waits_dump(struct waits *waits, const struct context_output *output, uint64_t first_ns,
	       uint64_t until_ns, struct error *error);
