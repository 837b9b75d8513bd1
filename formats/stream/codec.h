/* Decodes compressed data and UTF-16 as a stream is read. */
#pragma once

#include "base/warnings.h"
#include "base/workers.h"
#include "formats/stream/stream.h"

#define CODEC_SIGNATURE_BYTES 4

/* A codec's step moves `input` past what it consumed and `output` past what it wrote. */
struct codec_work {
	const uint8_t *input, *input_end;
	uint8_t *output, *output_end;
	bool is_whole;     /* the input may end here without being truncated */
	const char *fault; /* set if the input is damaged */
	const char *limit; /* set as well if the input may only be more than we can decode */
};

struct codec {
	const char *name;
	bool (*recognises)(const uint8_t signature[CODEC_SIGNATURE_BYTES]);
	/* Returns NULL, and sets errno, if it fails. */
	void *(*create)(const uint8_t signature[CODEC_SIGNATURE_BYTES]);
	/* After a fault it must be ready for the start of another frame. */
	void (*step)(void *state, struct codec_work *work);
	void (*free)(void *state);
};

extern const struct codec zstd_codec, gzip_codec, utf16_codec;

/* Tells whether a codec recognises the buffered bytes. */
bool stream_is_encoded(const struct stream *stream);
/*
 * If a codec recognises the buffered bytes, replaces `*stream` with one that owns and decodes it,
 * and returns 1. `name` and `warnings` must outlive the stream.
 */
int stream_add_codec(struct stream **stream, const char *name, struct warnings *warnings,
		     struct error *error);
/*
 * Does the same for a file that is no pipe, and lets `workers` (may be NULL) decode ahead of the
 * reader. `*stream` is the file's own, which nobody else may touch afterwards.
 */
int stream_add_unpacker(struct stream **stream, struct file_stream *file, struct workers *workers,
			struct warnings *warnings, struct error *error);
