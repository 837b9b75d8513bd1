/*
 * Turns one CPU's sub-buffers into blktrace's records. It makes no system call: what comes out
 * depends only on the options and the bytes that go in.
 */
#pragma once

#include "capture/chunk.h"
#include "capture/ftrace/schema.h"
#include "capture/ftrace/subbuffer.h"
#include "capture/targets.h"

struct decoder;

/* Everything pointed to must outlive the decoder. */
struct decoder_options {
	const struct schema *schema;
	const struct targets *targets;
	uint32_t mask;     /* keeps the events that have any of these categories; 0 keeps all */
	bool repeat_names; /* each chunk names its own processes, since earlier ones get dropped */
	void *owner;
	void (*deliver)(void *owner, struct chunk *chunk); /* takes the chunk */
};

struct decoder_counts {
	uint64_t seen;
	uint64_t foreign; /* those of disks with no target, which the kernel could have left out */
};

struct decoder *decoder_create(const struct decoder_options *options, uint32_t cpu);
void decoder_free(struct decoder *decoder);

/* Returns 0, -ENOMEM, or -EPROTO once it has decoded all that precedes some damage. */
int decoder_feed(struct decoder *decoder, struct subbuffer *page);
/* Each adds a note to every target's records. The number lost goes in the first target's alone. */
int decoder_note_clock(struct decoder *decoder, uint64_t time_ns, uint64_t wall_ns);
int decoder_note_loss(struct decoder *decoder, uint64_t time_ns, uint64_t count);
/* Delivers the chunks that are partly filled. */
void decoder_flush(struct decoder *decoder);

struct decoder_counts decoder_counts(const struct decoder *decoder);
