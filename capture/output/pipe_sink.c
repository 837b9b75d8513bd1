#include "capture/output/sink.h"

#include <unistd.h>

#include "base/clock.h"

struct pipe_sink {
	struct sink sink;
	struct compressor *compressor;
	int fd;
	bool is_silent;      /* no record has come since the last advance */
	struct event latest; /* the time and the device of the latest record */
	size_t used;
	uint8_t buffer[CHUNK_BYTES];
};

static int explain(int result, struct error *error)
{
	if (result == -EPIPE)
		return error_set(error, EPIPE,
				 "the program that was reading the pipe has closed it");
	return result ? error_set(error, -result, "cannot write to standard output: %s",
				  strerror(-result))
		      : 0;
}

static int flush(struct pipe_sink *pipe)
{
	ssize_t result =
		pipe->used ? compressor_write(pipe->compressor, pipe->fd, pipe->buffer, pipe->used)
			   : 0;

	pipe->used = 0;
	return (int)MIN(result, 0);
}

static int make_room(struct pipe_sink *pipe, size_t length)
{
	return pipe->used + length > sizeof(pipe->buffer) ? flush(pipe) : 0;
}

static int put_note(struct pipe_sink *pipe, const struct event *note)
{
	int result = make_room(pipe, record_room(note));

	pipe->used = record_encode(pipe->buffer + pipe->used, note) - pipe->buffer;
	return result;
}

/* Readers that know nothing of attachments take this note for a thread's name, and show nothing. */
static int put_part(void *arg, const uint8_t *part, size_t length)
{
	struct pipe_sink *pipe = arg;

	return put_note(pipe, &(struct event){ pipe->latest.time_ns, .payload = part,
					       .device = pipe->latest.device, .pid = ATTACHMENT_PID,
					       .payload_bytes = length, .kind = EVENT_PROCESS });
}

/* Attachments go ahead of each round's records, so that a reader has them in time. */
static int take_record(struct sink *sink, const uint8_t *record, struct error *error)
{
	struct pipe_sink *pipe = container_of(sink, struct pipe_sink, sink);
	size_t length = raw_record_bytes(record);
	int result;

	pipe->latest.time_ns = raw_record_time(record);
	pipe->latest.device = RAW_RECORD_FIELD(record, RECORD_AT_DEVICE, uint32_t);
	result = pipe->is_silent ? outbox_send(sink->outbox, put_part, pipe) : 0;
	pipe->is_silent = false;
	result = result ?: make_room(pipe, length);
	if (result)
		return explain(result, error);
	memcpy(pipe->buffer + pipe->used, record, length);
	pipe->used += length;
	return 0;
}

/* When a disk hangs, only these clock notes tell the reader that time is passing. */
static int advance(struct sink *sink, uint64_t until_ns, struct error *error)
{
	struct pipe_sink *pipe = container_of(sink, struct pipe_sink, sink);
	int result = 0;

	if (pipe->is_silent && pipe->latest.device) {
		int64_t wall_offset_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
		struct event note = { until_ns, .clock.wall_ns = until_ns + wall_offset_ns,
				      .device = pipe->latest.device, .kind = EVENT_CLOCK };

		pipe->latest.time_ns = until_ns;
		result = outbox_send(sink->outbox, put_part, pipe) ?: put_note(pipe, &note);
	}
	pipe->is_silent = true;
	return explain(result ?: flush(pipe), error);
}

static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	(void)lost_events;
	return explain(flush(container_of(sink, struct pipe_sink, sink)), error);
}

static int close_sink(struct sink *sink, struct error *error)
{
	struct pipe_sink *pipe = container_of(sink, struct pipe_sink, sink);

	return explain(outbox_send(sink->outbox, put_part, pipe) ?: flush(pipe), error);
}

static void free_sink(struct sink *sink)
{
	struct pipe_sink *pipe = container_of(sink, struct pipe_sink, sink);

	outbox_free(sink->outbox);
	compressor_free(pipe->compressor);
	free(pipe);
}

int pipe_sink_open(struct sink **sink, int fd, bool compress, struct error *error)
{
	static const struct sink_type type = { .record = take_record,
					       .advance = advance,
					       .finish = finish,
					       .close = close_sink,
					       .free = free_sink };
	struct pipe_sink *pipe;

	if (isatty(fd))
		return error_set(error, EINVAL,
				 "-o - writes binary records; pipe them into `ioparse -i -`, or "
				 "redirect them to a file");
	pipe = calloc(1, sizeof(*pipe));
	if (!pipe)
		return -ENOMEM;
	pipe->sink = (struct sink){ &type, .outbox = outbox_create() };
	pipe->fd = fd;
	pipe->is_silent = true;
	if (!pipe->sink.outbox || (compress && !(pipe->compressor = compressor_create()))) {
		free_sink(&pipe->sink);
		return -ENOMEM;
	}
	*sink = &pipe->sink;
	return 0;
}
