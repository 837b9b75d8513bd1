/*
 * Carries chunks from the readers to the sink through a bounded queue, so that compression or a
 * slow disk holds no reader up until that is full. Any thread may call these.
 */
#pragma once

#include "capture/output/sink.h"

struct writer;

struct writer_options {
	struct sink *sink; /* must outlive the writer */
	size_t cpu_count, target_count;
	uint64_t most_bytes; /* all CPUs are cut at the moment that fills this; 0 for no limit */
};

enum writer_state {
	WRITER_RUNNING,
	WRITER_HAS_ENOUGH, /* it reached `most_bytes`, or the sink wants no more */
	WRITER_ENDED,
	WRITER_FAILED,
};

int writer_create(struct writer **writer, const struct writer_options *options);
/* Until this is called the sink gets nothing. */
int writer_start(struct writer *writer);
/* Drops what is queued, and waits for the sink's current call to return. */
void writer_free(struct writer *writer);

/* Takes the chunk, waiting for room. Once the writer is not running, chunks are dropped. */
void writer_add(struct writer *writer, struct chunk *chunk);
/* Every record up to this time has been added. */
void writer_advance(struct writer *writer, uint64_t until_ns);
void writer_end(struct writer *writer);
/* The first failure is kept. */
void writer_fail(struct writer *writer, int result, const struct error *error);

/* A descriptor that becomes readable once the writer is no longer running. */
int writer_bell(const struct writer *writer);
enum writer_state writer_state(struct writer *writer);
/* 0, or the negative errno of the failure. */
int writer_failure(struct writer *writer, struct error *error);
/* What the sink has had from one CPU, and from all. */
struct tally writer_tally(struct writer *writer, size_t cpu);
struct tally writer_total(struct writer *writer);
