#include "formats/stream/codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct codec *const codecs[] = { &zstd_codec, &gzip_codec, &utf16_codec };

struct codec_stream {
	struct stream stream;
	struct stream *encoded;
	const struct codec *codec;
	void *state;
	const char *name;
	struct warnings *warnings;
	bool is_whole;
	bool seeks_frame;
};

static void seek_frame(struct codec_stream *decoding)
{
	struct stream *encoded = decoding->encoded;

	for (; stream_length(encoded) >= CODEC_SIGNATURE_BYTES; encoded->at++) {
		if (decoding->codec->recognises(encoded->at)) {
			decoding->seeks_frame = false;
			return;
		}
	}
}

static ssize_t step(struct codec_stream *decoding, uint8_t *target, size_t room,
		    struct error *error)
{
	struct stream *encoded = decoding->encoded;
	struct codec_work work = { encoded->at, encoded->end, target, target + room };

	decoding->codec->step(decoding->state, &work);
	/* Further on in the file, a frame that asks for too much is more likely to be damaged. */
	if (work.limit && !decoding->stream.produced_bytes)
		return error_set(error, ENOMEM, "cannot read %s: %s", decoding->name, work.limit);
	if (work.input > encoded->at || work.output > target)
		decoding->is_whole = work.is_whole;
	if (work.fault) {
		warnings_add(
			decoding->warnings, "damaged",
			"%s: the %s data is damaged after offset %" PRIu64
			" (%s); the rest of that frame was skipped, and its start may be wrong",
			decoding->name, decoding->codec->name, stream_offset(encoded), work.fault);
		decoding->seeks_frame = decoding->is_whole = true;
		work.input += work.input == encoded->at && work.input < encoded->end;
	}
	encoded->at = work.input;
	return work.output - target;
}

static ssize_t produce(struct stream *stream, uint8_t *target, size_t room, struct error *error)
{
	struct codec_stream *decoding = container_of(stream, struct codec_stream, stream);
	struct stream *encoded = decoding->encoded;

	for (;;) {
		uint64_t offset = stream_offset(encoded);
		ssize_t length = 0;
		int result;

		if (decoding->seeks_frame)
			seek_frame(decoding);
		if (!decoding->seeks_frame)
			length = step(decoding, target, room, error);
		if (length)
			return length;
		if (stream_offset(encoded) > offset)
			continue;
		if (encoded->ended)
			break;
		result = stream_need(encoded, stream_length(encoded) + 1, error);
		if (result)
			return result;
	}
	if (!decoding->is_whole)
		warnings_add(decoding->warnings, "truncated",
			     "%s: the %s data is cut short at offset %" PRIu64
			     "; what comes before was read",
			     decoding->name, decoding->codec->name, encoded->produced_bytes);
	return 0;
}

static void free_decoding(struct stream *stream)
{
	struct codec_stream *decoding = container_of(stream, struct codec_stream, stream);

	if (decoding->state)
		decoding->codec->free(decoding->state);
	stream_free(decoding->encoded);
	free(decoding);
}

static const struct codec *find_codec(const struct stream *stream)
{
	if (stream_length(stream) < CODEC_SIGNATURE_BYTES)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(codecs); i++)
		if (codecs[i]->recognises(stream->at))
			return codecs[i];
	return NULL;
}

bool stream_is_encoded(const struct stream *stream)
{
	return find_codec(stream);
}

int stream_add_codec(struct stream **stream, const char *name, struct warnings *warnings,
		     struct error *error)
{
	struct stream *encoded = *stream;
	const struct codec *codec = find_codec(encoded);
	struct codec_stream *decoding;

	if (!codec)
		return 0;
	decoding = malloc(sizeof(*decoding));
	if (!decoding)
		return -ENOMEM;
	*decoding = (struct codec_stream){ .stream = { .produce = produce, .free = free_decoding },
					   .encoded = encoded,
					   .codec = codec,
					   .state = codec->create(encoded->at),
					   .name = name,
					   .warnings = warnings };
	*stream = &decoding->stream;
	if (!decoding->state)
		return error_set(error, errno, "cannot decode the %s in %s: %s", codec->name, name,
				 strerror(errno));
	return stream_init(*stream, encoded->capacity) ? -ENOMEM : 1;
}
