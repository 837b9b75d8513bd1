#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "formats/stream/codec.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

static bool recognises(const uint8_t signature[CODEC_SIGNATURE_BYTES])
{
	return !memcmp(signature, "\x1f\x8b\x08", 3);
}

static void *create(const uint8_t signature[CODEC_SIGNATURE_BYTES])
{
	z_stream *inflater = calloc(1, sizeof(*inflater));

	(void)signature;
	if (inflater && inflateInit2(inflater, GZIP_WINDOW_BITS) == Z_OK)
		return inflater;
	free(inflater);
	return NULL;
}

static void step(void *state, struct codec_work *work)
{
	z_stream *inflater = state;
	int result;

	inflater->next_in = work->input;
	inflater->avail_in = work->input_end - work->input;
	inflater->next_out = work->output;
	inflater->avail_out = work->output_end - work->output;
	result = inflate(inflater, Z_SYNC_FLUSH);
	work->input = inflater->next_in;
	work->output = inflater->next_out;
	if (result == Z_OK || result == Z_BUF_ERROR)
		return;
	work->is_whole = result == Z_STREAM_END;
	if (!work->is_whole)
		work->fault = inflater->msg ? inflater->msg : zError(result);
	inflateReset(inflater);
}

static void free_state(void *state)
{
	inflateEnd(state);
	free(state);
}

const struct codec gzip_codec = { "gzip", recognises, create, step, free_state };
