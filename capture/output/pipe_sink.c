#include "capture/output/sink.h"

#include <unistd.h>

#include "base/clock.h"

struct pipe_sink {
	struct sink sink;
	struct compressor *compressor;
	int fd;
	bool is_silent;  /* no record has come since the last advance */
	uint32_t device; /* of the latest record */
	size_t used;
	uint8_t buffer[CHUNK_BYTES];
};

static int explain(int result, struct error *error)
{
	if (result == -EPIPE)
		return error_set(error, EPIPE,
				 "the program that was reading the pipe has closed it");
	return error_set(error, -result, "cannot write to standard output: %s", strerror(-result));
}

static int flush(struct pipe_sink *pipe, struct error *error)
{
	ssize_t result =
		pipe->used ? compressor_write(pipe->compressor, pipe->fd, pipe->buffer, pipe->used)
			   : 0;

	pipe->used = 0;
	return result < 0 ? explain(result, error) : 0;
}

static int take_record(struct sink *sink, const uint8_t *record, struct error *error)
{
	struct pipe_sink *pipe = container_of(sink, struct pipe_sink, sink);
	size_t length = raw_record_bytes(record);
	int result = pipe->used + length > sizeof(pipe->buffer) ? flush(pipe, error) : 0;

	memcpy(pipe->buffer + pipe->used, record, length);
	pipe->used += length;
	pipe->device = RAW_RECORD_FIELD(record, RECORD_AT_DEVICE, uint32_t);
	pipe->is_silent = false;
	return result;
}

/* When a disk hangs, only these notes tell the reader that time is passing. */
static int advance(struct sink *sink, uint64_t until_ns, struct error *error)
{
	struct pipe_sink *pipe = container_of(sink, struct pipe_sink, sink);

	if (pipe->is_silent && pipe->device) {
		int64_t wall_offset_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
		struct event note = { until_ns, .clock.wall_ns = until_ns + wall_offset_ns,
				      .device = pipe->device, .kind = EVENT_CLOCK };

		pipe->used = record_encode(pipe->buffer, &note) - pipe->buffer;
	}
	pipe->is_silent = true;
	return flush(pipe, error);
}

static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	(void)lost_events;
	return flush(container_of(sink, struct pipe_sink, sink), error);
}

static void free_sink(struct sink *sink)
{
	struct pipe_sink *pipe = container_of(sink, struct pipe_sink, sink);

	compressor_free(pipe->compressor);
	free(pipe);
}

int pipe_sink_open(struct sink **sink, int fd, bool compress, struct error *error)
{
	static const struct sink_type type = { NULL, take_record, advance, finish, free_sink };
	struct pipe_sink *pipe;

	if (isatty(fd))
		return error_set(error, EINVAL,
				 "-o - writes binary records; pipe them into `ioparse -i -`, or "
				 "redirect them to a file");
	pipe = calloc(1, sizeof(*pipe));
	if (!pipe || (compress && !(pipe->compressor = compressor_create()))) {
		free(pipe);
		return -ENOMEM;
	}
	pipe->sink.type = &type;
	pipe->fd = fd;
	*sink = &pipe->sink;
	return 0;
}
