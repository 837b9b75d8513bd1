#include <stdlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "formats/stream/unpack.h"

struct decoder {
	ZSTD_DCtx *arg;
	size_t wanted_bytes;
	bool has_output; /* perhaps more than the last call had room for */
};

static bool recognises(const uint8_t signature[PACKING_SIGNATURE_BYTES])
{
	uint32_t magic = load_le32(signature);

	/* pzstd begins with a skippable frame. */
	return magic == ZSTD_MAGICNUMBER || magic == ZSTD_MAGIC_SKIPPABLE_START;
}

static void *create(const uint8_t signature[PACKING_SIGNATURE_BYTES])
{
	struct decoder *decoder = malloc(sizeof(*decoder));

	(void)signature;
	if (!decoder)
		return NULL;
	*decoder = (struct decoder){ ZSTD_createDCtx(), 1 };
	if (decoder->arg)
		return decoder;
	free(decoder);
	return NULL;
}

/*
 * A call that fails does not say what it wrote first, so each is given only the input that the last
 * one asked for, which is one block. Idle calls are avoided: a few in a row count as an error.
 */
static void step(void *state, struct unpacking *work)
{
	struct decoder *decoder = state;
	size_t at_hand = work->input_end - work->input, result;
	ZSTD_inBuffer input = { work->input, MIN(at_hand, decoder->wanted_bytes), 0 };
	ZSTD_outBuffer output = { work->output, work->output_end - work->output, 0 };

	if (decoder->has_output)
		input.size = 0;
	else if (!at_hand)
		return;
	result = ZSTD_decompressStream(decoder->arg, &output, &input);
	if (ZSTD_isError(result)) {
		work->fault = ZSTD_getErrorName(result);
		ZSTD_DCtx_reset(decoder->arg, ZSTD_reset_session_only);
		*decoder = (struct decoder){ decoder->arg, 1 };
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

static void destroy(void *state)
{
	struct decoder *decoder = state;

	ZSTD_freeDCtx(decoder->arg);
	free(decoder);
}

const struct packing zstd_packing = { "zstd", recognises, create, step, destroy };
