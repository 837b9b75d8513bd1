/*
 * The decoder turns one CPU's sub-buffers into blktrace's records. It makes no system call, so its
 * output depends only on its options and its input.
 */
#pragma once

#include "capture/ftrace/schema.h"
#include "capture/ftrace/subbuffer.h"
#include "capture/output/chunk.h"
#include "capture/system/targets.h"

struct decoder;

/* Everything pointed to must outlive the decoder. */
struct decoder_options {
	const struct schema *schema;
	const struct targets *targets;
	uint32_t mask;     /* keeps the events that have any of these categories; 0 keeps all */
	bool repeat_names; /* each chunk names its own processes, since earlier ones get dropped */
	void *arg;
	void (*deliver)(void *arg, struct chunk *chunk); /* takes the chunk */
};

struct decoder_counts {
	uint64_t seen;
	uint64_t foreign; /* events of other disks, which a kernel filter could drop */
};

struct decoder *decoder_create(const struct decoder_options *options, uint32_t cpu);
void decoder_free(struct decoder *decoder);

/* Returns 0, -ENOMEM, or -EPROTO after decoding everything that precedes some damage. */
int decoder_feed(struct decoder *decoder, struct subbuffer *page);
/* Each adds a note to every target's records. Only the first target's note has the number lost. */
int decoder_note_clock(struct decoder *decoder, uint64_t time_ns, uint64_t wall_ns);
int decoder_note_loss(struct decoder *decoder, uint64_t time_ns, uint64_t count);
/* Delivers the chunks that are partly filled. */
void decoder_flush(struct decoder *decoder);

struct decoder_counts decoder_counts(const struct decoder *decoder);
