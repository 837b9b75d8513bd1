/* Reads blktrace's records: in a tight loop while all is well, and one by one around damage. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"
#include "formats/blktrace/decode.h"

/* This is enough to tell the layouts apart, and to see what follows a record. */
#define LOOKAHEAD_BYTES 1024
/* One event that is this far ahead of both its neighbours has a damaged time. */
#define MAX_TIME_JUMP_NS (3600 * NS_PER_S)

struct record_reader {
	struct source source;
	struct input *input;
	struct record_layout layout;
	uint8_t magic[MAGIC_BYTES]; /* of that layout; zeroed while it is unknown */
	uint64_t latest_ns;         /* of the last I/O event */
	uint64_t junk_bytes;        /* skipped just before the stream's position */
	uint64_t wrapped_count;
	size_t capacity;
	struct event events[];
};

static inline __attribute__((always_inline)) struct event *
read_plain_as(struct record_reader *reader, struct event *event, struct record_layout layout)
{
	const struct event *full = reader->events + reader->capacity;
	struct stream *stream = reader->input->stream;
	/* A record that ends by `last` is followed by a whole header. */
	const uint8_t *at = stream->at, *last = stream->end - header_bytes(layout);
	uint32_t magic = load_le32(reader->magic);
	uint64_t latest_ns = reader->latest_ns;

	for (; event < full; event++) {
		size_t size = record_bytes(at, layout);

		if (unlikely(size > (size_t)(last - at) || load_le32(at + size) != magic))
			break;
		if (unlikely(!record_decode_header(at, layout, event))) {
			if (!record_decode_rest(record_action(at, layout), layout, event))
				break;
			if (!event_starts_clock(event)) {
				at += size;
				continue;
			}
		}
		if (unlikely(event->time_ns > latest_ns + MAX_TIME_JUMP_NS))
			break;
		latest_ns = event->time_ns;
		at += size;
	}
	stream->at = at;
	reader->latest_ns = latest_ns;
	return event;
}

/* Decodes the buffered records that are sound and followed by another. Returns the batch's end. */
static struct event *read_plain(struct record_reader *reader, struct event *event)
{
	const struct stream *stream = reader->input->stream;
	struct record_layout layout = reader->layout;

	if (stream_length(stream) < header_bytes(layout) || !reader->magic[0] ||
	    reader->junk_bytes || memcmp(stream->at, reader->magic, MAGIC_BYTES) != 0)
		return event;
	if (layout.is_big_endian)
		return read_plain_as(reader, event, layout);
	if (layout.is_wide)
		return read_plain_as(reader, event, (struct record_layout){ .is_wide = true });
	return read_plain_as(reader, event, (struct record_layout){ 0 });
}

static void skip_junk(struct record_reader *reader, size_t length)
{
	struct stream *stream = reader->input->stream;
	const uint8_t *at = stream->at + length;

	while (!starts_like_record(at, stream->end - at))
		at++;
	reader->junk_bytes += at - stream->at;
	stream->at = at;
}

static void report_junk(struct record_reader *reader)
{
	const struct input *input = reader->input;

	if (reader->junk_bytes)
		warnings_add(input->warnings, "damaged",
			     "%s: skipped %" PRIu64 " bytes at offset %" PRIu64
			     " that are not sound blktrace records",
			     input->name, reader->junk_bytes,
			     stream_offset(input->stream) - reader->junk_bytes);
	reader->junk_bytes = 0;
}

static int finish(struct record_reader *reader)
{
	const struct input *input = reader->input;
	struct stream *stream = input->stream;

	report_junk(reader);
	input_report_wraps(input, reader->wrapped_count);
	reader->wrapped_count = 0;
	if (stream_length(stream) && !input->pipe_wait->stop_by_ns)
		warnings_add(input->warnings, "truncated",
			     "%s: the last record, at offset %" PRIu64
			     ", is cut short after %zu bytes; everything before it was read",
			     input->name, stream_offset(stream), stream_length(stream));
	stream->at = stream->end;
	return 0;
}

static bool has_damaged_time(const struct record_reader *reader, const struct event *event,
			     const uint8_t *next, size_t next_length)
{
	struct event following;

	if (!event_starts_clock(event) || event->time_ns <= reader->latest_ns + MAX_TIME_JUMP_NS)
		return false;
	if (next_length < header_bytes(reader->layout) || !starts_like_record(next, next_length))
		return event->time_ns > INT64_MAX / 2;
	record_decode_header(next, reader->layout, &following);
	return event->time_ns > following.time_ns + MAX_TIME_JUMP_NS;
}

enum record_status {
	RECORD_TAKEN,
	RECORD_SKIPPED,
	RECORD_PARTIAL
};

/* Checks a record of `size` bytes whose header is sound. Part of it may not be buffered yet. */
static enum record_status take_body(struct record_reader *reader, size_t size, struct event *event)
{
	struct stream *stream = reader->input->stream;
	size_t length = stream_length(stream);
	bool is_followed = size <= length && starts_like_record(stream->at + size, length - size);

	if (size > length && !stream->ended)
		return RECORD_PARTIAL;
	if (!is_followed) {
		/* If another record starts inside it, it was cut or its length is wrong. */
		size_t inner = 1 + header_find(stream->at + 1, length - 1, size - 1);

		if (inner < size) {
			skip_junk(reader, inner);
			return RECORD_SKIPPED;
		}
	}
	if (size > length)
		return RECORD_PARTIAL;
	record_decode(stream->at, reader->layout, event);
	if (time_has_wrapped(event->time_ns)) {
		event->time_ns = reader->latest_ns;
		reader->wrapped_count++;
	}
	/* A crash leaves zeroes from the start of a page, which may be inside a header. */
	if ((!is_followed && !event->device) ||
	    has_damaged_time(reader, event, stream->at + size, length - size)) {
		skip_junk(reader, size);
		return RECORD_SKIPPED;
	}
	report_junk(reader);
	memcpy(reader->magic, stream->at, MAGIC_BYTES);
	if (event_starts_clock(event) || !reader->latest_ns)
		reader->latest_ns = event->time_ns;
	stream->at += size;
	return RECORD_TAKEN;
}

/* Sets `size` to that of the record if its header could be read. */
static enum record_status take_header(struct record_reader *reader, size_t *size)
{
	const struct stream *stream = reader->input->stream;
	size_t length = stream_length(stream);

	if (!starts_like_record(stream->at, length)) {
		skip_junk(reader, 1);
		return RECORD_SKIPPED;
	}
	if (length < RECORD_HEADER_BYTES)
		return RECORD_PARTIAL;
	if (reader->junk_bytes || memcmp(stream->at, reader->magic, MAGIC_BYTES) != 0)
		reader->layout = layout_guess(stream->at, length);
	if (length < header_bytes(reader->layout))
		return RECORD_PARTIAL;
	if (header_is_sound(stream->at, reader->layout)) {
		*size = record_bytes(stream->at, reader->layout);
		return RECORD_TAKEN;
	}
	if (length < WIDE_HEADER_BYTES && !stream->ended)
		return RECORD_PARTIAL;
	skip_junk(reader, 1);
	return RECORD_SKIPPED;
}

/* Reads on to the next sound record. Returns 1, 0 at the end, or an error. */
static int read_carefully(struct record_reader *reader, struct event *event, struct error *error)
{
	struct stream *stream = reader->input->stream;
	enum record_status status;

	do {
		int result = stream_need(stream, LOOKAHEAD_BYTES, error);
		size_t size = 0;

		if (result && result != -EAGAIN)
			return result;
		status = take_header(reader, &size);
		if (status != RECORD_TAKEN)
			continue;
		result = stream_need(stream, size + WIDE_HEADER_BYTES, error);
		if (result && result != -EAGAIN)
			return result;
		status = take_body(reader, size, event);
	} while (status == RECORD_SKIPPED);
	if (status == RECORD_TAKEN)
		return 1;
	return stream->ended ? finish(reader) : -EAGAIN;
}

static int read_events(struct source *source, const struct event **events, struct error *error)
{
	struct record_reader *reader = container_of(source, struct record_reader, source);
	struct event *end = read_plain(reader, reader->events);
	struct input *input = reader->input;

	/* Refilling the buffer moves the payloads, so it is done only while the batch is empty. */
	while (end == reader->events ||
	       (input->stream->ended && end < reader->events + reader->capacity)) {
		int result = read_carefully(reader, end, error);

		if (result < 0)
			return result;
		if (!result)
			break;
		if (!input->first_device)
			input->first_device = end->device;
		end = read_plain(reader, end + 1);
	}
	input_note_batch(input, reader->events, end - reader->events);
	*events = reader->events;
	return end - reader->events;
}

static void free_reader(struct source *source)
{
	free(container_of(source, struct record_reader, source));
}

static int open_reader(struct source **source, struct input *input, struct error *error)
{
	size_t capacity = MIN(input->buffer_bytes / 256, BATCH_EVENTS);
	struct record_reader *reader = malloc(sizeof(*reader) + capacity * sizeof(struct event));

	(void)error;
	if (!reader)
		return -ENOMEM;
	*reader = (struct record_reader){ .source = { read_events, free_reader },
					  .input = input,
					  .capacity = capacity };
	*source = &reader->source;
	return 0;
}

static bool recognises(const uint8_t *bytes, size_t length)
{
	return (length >= MAGIC_BYTES && starts_like_record(bytes, length)) ||
	       header_find(bytes, length, length) < length;
}

const struct reader blktrace_reader = { recognises, open_reader, .may_be_chunked = true };
