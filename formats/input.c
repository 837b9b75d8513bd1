#include "formats/input.h"

#include "formats/stream/file.h"
#include "formats/stream/unpack.h"

/* How much may precede the first event: a title, a mail, or damage. */
#define PROBE_BYTES (1024 * 1024)
#define MAX_LAYERS 3
/* Small enough to stay in the processor's caches between the read and the merge. */
#define ALL_BUFFERS_BYTES (4 << 20)
#define MAX_BUFFER_BYTES (64 << 10)
#define MIN_BUFFER_BYTES (4 << 10)

static const struct reader *const readers[] = { &tracedat_reader, &blktrace_reader, &text_reader };

#define SIGNATURE(offset, text) offset, text, sizeof(text) - 1

/* What people bring in the belief that it can be read. */
static const struct foreign_format {
	size_t offset;
	const char *signature;
	size_t length;
	const char *advice;
} foreign_formats[] = {
	{ SIGNATURE(0, "PERFILE2"), "is perf's own format; give the output of `perf script`" },
	{ SIGNATURE(257, "ustar"), "is a tar archive; unpack it and give the folder" },
	{ SIGNATURE(0, "PK\3\4"), "is a zip archive; unpack it and give the folder" },
	{ SIGNATURE(0, "\3757zXZ"), "is compressed with xz; unpack it, or pipe it in from xzcat" },
	{ SIGNATURE(4, "1AY&SY"), "is compressed with bzip2; unpack it, or pipe it in from bzcat" },
	{ SIGNATURE(0, "\4\"M\30"),
	  "is compressed with lz4; unpack it, or pipe it in from lz4cat" },
	{ SIGNATURE(0, "\6tae"), "is in blktrace's version 6; only 7 and 8 can be read" },
	{ SIGNATURE(0, "\11tae"), "is in blktrace's version 9; only 7 and 8 can be read" },
};

static const char *advice_for(const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_formats); i++) {
		const struct foreign_format *format = &foreign_formats[i];

		if (length >= format->offset + format->length &&
		    !memcmp(bytes + format->offset, format->signature, format->length))
			return format->advice;
	}
	return NULL;
}

static int unpack(struct input *input, struct error *error)
{
	int result = 1;

	for (int layer = 0; layer < MAX_LAYERS && result > 0; layer++) {
		result =
			stream_await(input->stream, PACKING_SIGNATURE_BYTES, input->waiting, error);
		if (!result)
			result = stream_unpack(&input->stream, input->name, input->warnings);
	}
	return MIN(result, 0);
}

/* Each look starts from the top, so a file is read in growing steps. A pipe is not waited for. */
static size_t wanted_next(const struct input *input, size_t length)
{
	return length + (input->file->is_pipe ? 1 : MAX(length, 1));
}

static int identify(struct input *input, const struct reader **reader, struct error *error)
{
	struct stream *stream = input->stream;
	size_t length = 0;

	do {
		int result =
			stream_await(stream, wanted_next(input, length), input->waiting, error);
		const char *advice;

		length = stream_length(stream);
		if (result || !length)
			return result;
		advice = advice_for(stream->at, length);
		if (advice)
			return error_set(error, EMEDIUMTYPE, "%s %s", input->name, advice);
		for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
			if (readers[i]->recognises(stream->at, length)) {
				*reader = readers[i];
				return 0;
			}
		}
	} while (!stream->ended && length < PROBE_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (readers[i]->explain && readers[i]->explain(input, error))
			return -EMEDIUMTYPE;
	return error_set(error, EMEDIUMTYPE,
			 "%s is not a trace: expected blktrace records, trace.dat, or the text of "
			 "blkparse, ftrace, trace-cmd report or perf script",
			 input->name);
}

size_t input_buffer_share(size_t input_count)
{
	return MAX(MIN(ALL_BUFFERS_BYTES / input_count, MAX_BUFFER_BYTES), MIN_BUFFER_BYTES);
}

int input_open(struct input *input, const char *path, const struct reader **reader,
	       struct error *error)
{
	int result =
		file_stream_open(&input->file, path, input->buffer_bytes, input->waiting, error);

	*reader = NULL;
	if (result)
		return result;
	input->stream = &input->file->stream;
	result = unpack(input, error);
	return result ? result : identify(input, reader, error);
}

void input_free(struct input *input)
{
	stream_free(input->stream);
}

void input_note_batch(struct input *input, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count && !input->first_io.kind; i++)
		if (event_is_block(&events[i]) && events[i].block.sector)
			input->first_io = events[i];
}

void input_report_wraps(const struct input *input, uint64_t count)
{
	if (count)
		warnings_add(
			input->warnings, "out-of-order",
			"%s: blkparse met %s events too late and gave them times from before zero; "
			"each was counted at the time of the event before it",
			input->name, format_count(count).text);
}
