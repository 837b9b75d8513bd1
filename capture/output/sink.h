/* A sink is where records end up: files, a pipe, a server or the flight recorder. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "capture/output/chunk.h"
#include "capture/output/outbox.h"
#include "capture/system/process.h"

/* A sink's function returns this to end the capture without an error. */
#define SINK_AT_LIMIT 1

struct sink;

/*
 * A sink must have `free`, and either `write` or `record`. The functions return 0, SINK_AT_LIMIT or
 * a negative errno.
 */
struct sink_type {
	/* This gets each chunk. The chunks of one CPU and target come in order. */
	int (*write)(struct sink *sink, const struct chunk *chunk, struct error *error);
	/* This gets each record of all CPUs, in time order. */
	int (*record)(struct sink *sink, const uint8_t *record, struct error *error);
	/* This is called at least twice a second; `record` has had all up to this time. */
	int (*advance)(struct sink *sink, uint64_t until_ns, struct error *error);
	/* This is called after the last chunk, unless something failed. */
	int (*finish)(struct sink *sink, uint64_t lost_events, struct error *error);
	void (*free)(struct sink *sink);
	/* This is called after `finish`, on the main thread, once the outbox has had everything. */
	int (*close)(struct sink *sink, struct error *error);
};

struct sink {
	const struct sink_type *type;
	/* Chunks may be written side by side if their CPU numbers differ modulo this. */
	size_t shards;
	struct outbox *outbox; /* NULL unless the sink sends the context along */
};

static inline void sink_free(struct sink *sink)
{
	if (sink)
		sink->type->free(sink);
}

/* The pipe sink writes the records of all CPUs and targets to one descriptor, in time order. */
int pipe_sink_open(struct sink **sink, int fd, bool compress, struct error *error);

/* The compressor makes a zstd frame of each chunk, so a file is whole after every write. */
struct compressor;

struct compressor *compressor_create(void);
void compressor_free(struct compressor *compressor);

/*
 * Writes at most CHUNK_BYTES, uncompressed if `compressor` is NULL. Returns the size written, or a
 * negative errno.
 */
ssize_t compressor_write(struct compressor *compressor, int fd, const void *bytes, size_t length);
