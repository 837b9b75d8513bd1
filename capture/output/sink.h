/* Where records end up: files, a pipe, a server or the flight recorder. */
#pragma once

#include "base/error.h"
#include "capture/chunk.h"

/* What a sink's function returns to end the capture without an error. */
#define SINK_HAS_ENOUGH 1

struct sink;

/*
 * A sink has `destroy`, and `write` or `record`. The others return 0, SINK_HAS_ENOUGH or a negative
 * errno.
 */
struct sink_type {
	/* Each chunk. Those of one CPU and target come in order. */
	int (*write)(struct sink *sink, const struct chunk *chunk, struct error *error);
	/* Each record of all CPUs in time order. */
	int (*record)(struct sink *sink, const uint8_t *record, struct error *error);
	/* Twice a second or more: `record` has had everything up to this time. */
	int (*advance)(struct sink *sink, uint64_t until_ns, struct error *error);
	/* After the last chunk, unless something failed. */
	int (*finish)(struct sink *sink, uint64_t lost_events, struct error *error);
	void (*destroy)(struct sink *sink);
};

struct sink {
	const struct sink_type *type;
	/* Chunks may be written side by side if their CPU numbers differ modulo this. */
	size_t shards;
};

static inline void sink_free(struct sink *sink)
{
	if (sink)
		sink->type->destroy(sink);
}

/* Returns 0 or a negative errno. */
int write_fully(int fd, const void *bytes, size_t length);
