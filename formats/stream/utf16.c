/* Converts UTF-16, in which PowerShell saves redirected output, to UTF-8. */
#include <iconv.h>

#include "base/bytes.h"
#include "formats/stream/codec.h"

#define BYTE_ORDER_MARK 0xfeff

static bool is_plain(uint16_t unit)
{
	return (unit >= ' ' && unit <= '~') || unit == '\t' || unit == '\r' || unit == '\n';
}

static bool starts_text(uint16_t first, uint16_t second)
{
	return first == BYTE_ORDER_MARK || (is_plain(first) && is_plain(second));
}

static bool is_big_endian(const uint8_t signature[CODEC_SIGNATURE_BYTES])
{
	return starts_text(load_be16(signature), load_be16(signature + 2));
}

static bool recognises(const uint8_t signature[CODEC_SIGNATURE_BYTES])
{
	return starts_text(load_le16(signature), load_le16(signature + 2)) ||
	       is_big_endian(signature);
}

static void *create(const uint8_t signature[CODEC_SIGNATURE_BYTES])
{
	iconv_t converter = iconv_open("UTF-8", is_big_endian(signature) ? "UTF-16BE" : "UTF-16LE");

	return (intptr_t)converter == -1 ? NULL : converter;
}

static void step(void *state, struct codec_work *work)
{
	char *input = (char *)work->input, *output = (char *)work->output;
	size_t length = work->input_end - work->input, room = work->output_end - work->output;

	/* Half of a surrogate pair is no character, and becomes '?' like any other invalid text. */
	if (iconv(state, &input, &length, &output, &room) == (size_t)-1 && errno == EILSEQ &&
	    room) {
		input += sizeof(uint16_t);
		*output++ = '?';
	}
	work->input = (const uint8_t *)input;
	work->output = (uint8_t *)output;
	/* The text reader reports a last line that is cut short. */
	work->is_whole = true;
}

static void free_state(void *state)
{
	iconv_close(state);
}

const struct codec utf16_codec = { "UTF-16", recognises, create, step, free_state };
