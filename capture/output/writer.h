/*
 * The writer carries chunks from the readers to the sink through a bounded queue, so that
 * compression or a slow disk delays no reader until the queue is full. Any thread may call these.
 */
#pragma once

#include "capture/output/chunk.h"
#include "capture/output/sink.h"

struct writer;

struct writer_options {
	struct sink *sink; /* must outlive the writer */
	size_t cpu_count, target_count;
	uint64_t max_bytes; /* all CPUs are cut at the moment that fills this; 0 for no limit */
	uint64_t delay_ns;  /* records are ordered and passed on only once they are this old */
};

enum writer_state {
	WRITER_RUNNING,
	WRITER_AT_LIMIT, /* it reached `max_bytes`, or the sink wants no more */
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
/* Tells the writer that every record up to this time has been added. */
void writer_advance(struct writer *writer, uint64_t until_ns);
void writer_end(struct writer *writer);
/* The first failure is kept. */
void writer_fail(struct writer *writer, int result, const struct error *error);

/* Returns a descriptor that becomes readable once the writer is no longer running. */
int writer_done_fd(const struct writer *writer);
enum writer_state writer_state(struct writer *writer);
/* Returns 0, or the negative errno of the failure. */
int writer_failure(struct writer *writer, struct error *error);
/* These count what the sink has had from one CPU, and from all. */
struct chunk_totals writer_cpu_totals(struct writer *writer, size_t cpu);
struct chunk_totals writer_totals(struct writer *writer);

/* The merger holds chunks until every CPU has caught up, and then orders their records. */
struct merger;

/* If a callback returns something other than 0, the merger's function stops and returns that. */
struct merger_options {
	size_t cpu_count, target_count;
	void *arg;
	/* A record that is refused stays in the merger. */
	int (*take_record)(void *arg, const uint8_t *record);
	/* This gets each chunk after its last record. The merger then frees the chunk. */
	int (*take_chunk)(void *arg, const struct chunk *chunk);
};

struct merger *merger_create(const struct merger_options *options);
void merger_free(struct merger *merger);

/* Takes the chunk, which must not be empty. */
void merger_add(struct merger *merger, struct chunk *chunk);
int merger_advance(struct merger *merger, uint64_t until_ns);
/* Passes on each partly merged chunk, cut to the records taken, and drops the other chunks. */
int merger_cut(struct merger *merger);
