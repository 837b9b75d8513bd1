#include "formats/stream/stream.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

#define SLEEP_MS 40
/* Ctrl-C reaches the tracer at the other end of the pipe too, and it has last events to send. */
#define GRACE_NS (500 * NS_PER_MS)

void waiting_sleep(const struct waiting *waiting)
{
	poll(&(struct pollfd){ .fd = waiting->descriptor, .events = POLLIN }, 1, SLEEP_MS);
}

bool waiting_is_over(struct waiting *waiting)
{
	if (!waiting_is_stopped(waiting))
		return false;
	if (!waiting->stop_by_ns)
		waiting->stop_by_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
	return clock_ns(CLOCK_MONOTONIC) >= waiting->stop_by_ns;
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
	stream->destroy(stream);
}

int stream_need(struct stream *stream, size_t length, struct error *error)
{
	while (stream_length(stream) < length && !stream->ended) {
		size_t kept = stream_length(stream);
		ssize_t result;

		memmove(stream->buffer, stream->at, kept);
		result = array_reserve(stream->buffer, stream->capacity, length);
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

int stream_await(struct stream *stream, size_t length, const struct waiting *waiting,
		 struct error *error)
{
	int result;

	while ((result = stream_need(stream, length, error)) == -EAGAIN)
		waiting_sleep(waiting);
	return result;
}
