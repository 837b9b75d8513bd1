/*
 * The readers empty the kernel's buffers into the writer. Each CPU has a thread that sleeps until
 * its buffer fills. One more thread sweeps all buffers twice a second, so that an idle capture
 * costs the same on any number of CPUs.
 */
#pragma once

#include "capture/ftrace/instance.h"
#include "capture/output/writer.h"

struct readers;

/* Everything pointed to must outlive the readers. Their failures go to the writer. */
struct readers_options {
	struct instance *instance;
	struct writer *writer;
	const struct targets *targets;
	size_t cpu_count;
	uint32_t mask;
	bool repeat_names;
};

/* Call this before recording is switched on: it notes the clock ahead of every event. */
int readers_create(struct readers **readers, const struct readers_options *options,
		   struct error *error);
int readers_start(struct readers *readers, struct error *error);
/* Once recording is off, tells the readers to drain and end the writer. It does not wait. */
void readers_finish(struct readers *readers);
/* Finishes and waits, which is brief if the writer has ended or failed. */
void readers_free(struct readers *readers);
