#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/bytes.h"
#include "formats/stream/codec.h"

struct zstd_state {
	ZSTD_DCtx *library;
	size_t wanted_bytes;
	bool has_output; /* the library may hold more than the last call had room for */
};

static bool recognises(const uint8_t signature[CODEC_SIGNATURE_BYTES])
{
	uint32_t magic = load_le32(signature);

	/* pzstd begins with a skippable frame. */
	return magic == ZSTD_MAGICNUMBER || magic == ZSTD_MAGIC_SKIPPABLE_START;
}

static void *create(const uint8_t signature[CODEC_SIGNATURE_BYTES])
{
	struct zstd_state *decoder = malloc(sizeof(*decoder));

	(void)signature;
	if (!decoder)
		return NULL;
	*decoder = (struct zstd_state){ ZSTD_createDCtx(), 1 };
	if (!decoder->library) {
		free(decoder);
		return NULL;
	}
	/* By default libzstd refuses a window over 128 MiB, which `zstd --long=28` and up write. */
	ZSTD_DCtx_setParameter(decoder->library, ZSTD_d_windowLogMax,
			       ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	return decoder;
}

/*
 * A call that fails does not tell how much it wrote first, so each call gets only the one block
 * that the library asked for. Calls with no input are avoided: libzstd fails after a few in a row.
 */
static void step(void *state, struct codec_work *work)
{
	struct zstd_state *decoder = state;
	size_t buffered = work->input_end - work->input, result;
	ZSTD_inBuffer input = { work->input, MIN(buffered, decoder->wanted_bytes), 0 };
	ZSTD_outBuffer output = { work->output, work->output_end - work->output, 0 };

	if (decoder->has_output)
		input.size = 0;
	else if (!buffered)
		return;
	result = ZSTD_decompressStream(decoder->library, &output, &input);
	if (ZSTD_isError(result)) {
		work->fault = ZSTD_getErrorName(result);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ||
		    ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
			work->limit = "its zstd window (--long) is larger than the memory that "
				      "ioparse can get, or than the limit of 2 GiB; unpack it with "
				      "`zstd -d --long=31`";
		ZSTD_DCtx_reset(decoder->library, ZSTD_reset_session_only);
		*decoder = (struct zstd_state){ decoder->library, 1 };
		return;
	}
	work->input += input.pos;
	work->output += output.pos;
	work->is_whole = !result;
	decoder->wanted_bytes = MAX(result, 1);
	decoder->has_output = result && output.pos == output.size;
	if (!input.size && !output.pos)
		step(state, work);
}

static void free_state(void *state)
{
	struct zstd_state *decoder = state;

	ZSTD_freeDCtx(decoder->library);
	free(decoder);
}

const struct codec zstd_codec = { "zstd", recognises, create, step, free_state };
