/* Bytes read ahead into a buffer, from a file or from another stream. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct stream {
	const uint8_t *at, *end; /* what has not been consumed; the reader moves `at` */
	bool ended;              /* nothing will follow `end` */

	uint8_t *buffer;
	size_t capacity;
	uint64_t produced_bytes;
	/* Returns how much it wrote, 0 at the end, -EAGAIN if a pipe is empty, or an error. */
	ssize_t (*produce)(struct stream *stream, uint8_t *target, size_t room,
			   struct error *error);
	void (*destroy)(struct stream *stream);
};

/* Shared by the streams of a trace, which never wait by themselves. */
struct waiting {
	const volatile sig_atomic_t *stop; /* may be NULL */
	int64_t stop_by_ns;                /* 0 until `stop` has been seen */
	int descriptor;                    /* the pipe that last had nothing to give */
};

static inline bool waiting_is_stopped(const struct waiting *waiting)
{
	return waiting->stop && *waiting->stop;
}

/* Sleeps until that pipe has something, or for a few hundredths of a second. */
void waiting_sleep(const struct waiting *waiting);
/* Whether pipes should now be taken to have ended. */
bool waiting_is_over(struct waiting *waiting);

static inline size_t stream_length(const struct stream *stream)
{
	return stream->end - stream->at;
}

static inline uint64_t stream_offset(const struct stream *stream)
{
	return stream->produced_bytes - stream_length(stream);
}

int stream_init(struct stream *stream, size_t capacity);
void stream_free(struct stream *stream);

/*
 * Reads until `length` bytes are at hand or the stream has ended, which may move them. Gives
 * -EAGAIN if a pipe has too few as yet.
 */
int stream_need(struct stream *stream, size_t length, struct error *error);
/* The same, but waits for a pipe. */
int stream_await(struct stream *stream, size_t length, const struct waiting *waiting,
		 struct error *error);
