#include "formats/stream/stream.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

/* A producer always has room for one whole character of UTF-8. */
#define MIN_ROOM_BYTES 4
#define SLEEP_MS 40
/* Ctrl-C reaches the tracer at the other end of the pipe too, and it has last events to send. */
#define GRACE_NS (500 * NS_PER_MS)

void pipe_wait_sleep(const struct pipe_wait *pipe_wait)
{
	poll(&(struct pollfd){ .fd = pipe_wait->descriptor, .events = POLLIN }, 1, SLEEP_MS);
}

bool pipe_wait_is_over(struct pipe_wait *pipe_wait)
{
	if (!pipe_wait_is_stopped(pipe_wait))
		return false;
	if (!pipe_wait->stop_by_ns)
		pipe_wait->stop_by_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
	return clock_ns(CLOCK_MONOTONIC) >=
	       pipe_wait->stop_by_ns + (*pipe_wait->stop == SIGINT ? pipe_wait->extra_grace_ns : 0);
}

int stream_init(struct stream *stream, size_t capacity)
{
	stream->at = stream->end = stream->buffer = malloc(capacity);
	stream->capacity = capacity;
	return stream->buffer ? 0 : -ENOMEM;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	free(stream->buffer);
	stream->free(stream);
}

int stream_need(struct stream *stream, size_t length, struct error *error)
{
	while (stream_length(stream) < length && !stream->ended) {
		size_t kept = stream_length(stream);
		ssize_t result;

		memmove(stream->buffer, stream->at, kept);
		result = array_reserve(stream->buffer, stream->capacity,
				       MAX(length, kept + MIN_ROOM_BYTES));
		stream->at = stream->buffer;
		stream->end = stream->buffer + kept;
		if (!result)
			result = stream->produce(stream, stream->buffer + kept,
						 stream->capacity - kept, error);
		if (result < 0)
			return result;
		stream->end += result;
		stream->produced_bytes += result;
		stream->ended = !result;
	}
	return 0;
}

int stream_await(struct stream *stream, size_t length, const struct pipe_wait *pipe_wait,
		 struct error *error)
{
	int result;

	while ((result = stream_need(stream, length, error)) == -EAGAIN)
		pipe_wait_sleep(pipe_wait);
	return result;
}
