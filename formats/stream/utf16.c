/* UTF-16, in which PowerShell saves what it is piped, as UTF-8. */
#include <stdlib.h>

#include "base/bytes.h"
#include "formats/stream/unpack.h"

#define BYTE_ORDER_MARK 0xfeff

struct converter {
	bool is_big_endian;
	uint8_t pending[4]; /* the rest of a character's UTF-8, last byte first */
	size_t pending_bytes;
};

static bool is_plain(uint16_t unit)
{
	return (unit >= ' ' && unit <= '~') || unit == '\t' || unit == '\r' || unit == '\n';
}

static bool starts_text(uint16_t first, uint16_t second)
{
	return first == BYTE_ORDER_MARK || (is_plain(first) && is_plain(second));
}

static bool is_big_endian(const uint8_t signature[PACKING_SIGNATURE_BYTES])
{
	return starts_text(load_be16(signature), load_be16(signature + 2));
}

static bool recognises(const uint8_t signature[PACKING_SIGNATURE_BYTES])
{
	return starts_text(load_le16(signature), load_le16(signature + 2)) ||
	       is_big_endian(signature);
}

static void *create(const uint8_t signature[PACKING_SIGNATURE_BYTES])
{
	struct converter *converter = calloc(1, sizeof(*converter));

	if (converter)
		converter->is_big_endian = is_big_endian(signature);
	return converter;
}

static uint32_t load_unit(const struct converter *converter, const uint8_t *at)
{
	return converter->is_big_endian ? load_be16(at) : load_le16(at);
}

static void encode(struct converter *converter, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t tail = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	for (size_t i = 0; i < tail; i++, character >>= 6)
		converter->pending[i] = 0x80 | (character & 0x3f);
	converter->pending[tail] = leads[tail] | character;
	converter->pending_bytes = tail + 1;
}

static bool take_character(struct converter *converter, struct unpacking *work)
{
	size_t length = work->input_end - work->input;
	uint32_t character;

	if (length < 2)
		return false;
	character = load_unit(converter, work->input);
	if (character >> 10 == 0xd800 >> 10) {
		uint32_t low;

		if (length < 4)
			return false;
		low = load_unit(converter, work->input + 2);
		if (low >> 10 == 0xdc00 >> 10) {
			character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
			work->input += 2;
		}
	}
	work->input += 2;
	encode(converter, character);
	return true;
}

static void step(void *state, struct unpacking *work)
{
	struct converter *converter = state;

	while (work->output < work->output_end &&
	       (converter->pending_bytes || take_character(converter, work)))
		*work->output++ = converter->pending[--converter->pending_bytes];
	/* The text reader knows better whether a line is cut short. */
	work->is_whole = true;
}

const struct packing utf16_packing = { "UTF-16", recognises, create, step, free };
