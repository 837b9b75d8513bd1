/* Tells from a file's first bytes how it is encoded, and which reader takes it. */
#include "formats/blktrace/decode.h"
#include "formats/import/import.h"
#include "formats/stream/codec.h"
#include "formats/trace/private.h"

#define MAX_CODECS 3

static const struct reader *const readers[] = { &tracedat_reader, &blktrace_reader, &text_reader };

#define SIGNATURE(offset, text) offset, text, sizeof(text) - 1

/* Users try these formats, which we cannot read, so each gets its own advice. */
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

static int add_codecs(struct input *input, struct error *error)
{
	int result = 1;

	for (int layer = 0; layer < MAX_CODECS && result > 0; layer++) {
		result =
			stream_await(input->stream, CODEC_SIGNATURE_BYTES, input->pipe_wait, error);
		if (!result && !layer && !input->file->is_pipe)
			result = stream_add_unpacker(&input->stream, input->file, input->workers,
						     input->warnings, error);
		else if (!result)
			result = stream_add_codec(&input->stream, input->name, input->warnings,
						  error);
	}
	return MIN(result, 0);
}

/* Each probe rescans the buffer, so a file's doubles. A pipe is probed as soon as it has more. */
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
			stream_await(stream, wanted_next(input, length), input->pipe_wait, error);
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
	} while (!stream->ended && length < MAX_PROBE_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (readers[i]->explain && readers[i]->explain(input, error))
			return -EMEDIUMTYPE;
	return error_set(error, EMEDIUMTYPE,
			 "%s is not a trace: expected blktrace records, trace.dat, the text of "
			 "blkparse (without -f), ftrace, trace-cmd, perf, biosnoop or iosnoop, a "
			 "systrace page, or an MSR or Alibaba CSV file",
			 input->name);
}

int input_open_stream(struct input *input, const char *path, struct error *error)
{
	int result =
		file_stream_open(&input->file, path, input->buffer_bytes, input->pipe_wait, error);

	if (result)
		return result;
	input->stream = &input->file->stream;
	return add_codecs(input, error);
}

int input_open(struct input *input, const char *path, const struct reader **reader,
	       struct error *error)
{
	*reader = NULL;
	return input_open_stream(input, path, error) ?: identify(input, reader, error);
}
