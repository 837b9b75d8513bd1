/* Encodes the values of one column as a data page of version 1. */
#include <string.h>

#include "base/bytes.h"
#include "base/util.h"
#include "render/parquet/parquet.h"

#define DELTA_BLOCK 128
#define MINIBLOCKS 4
#define MINIBLOCK (DELTA_BLOCK / MINIBLOCKS)

uint8_t *put_varint(uint8_t *target, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*target++ = value | 0x80;
	*target++ = value;
	return target;
}

/* A definition level is 1 for a value and 0 for a null. A header's low bit means "bit-packed". */
static uint8_t *put_definition_levels(uint8_t *page, const struct column_chunk *chunk, size_t rows)
{
	uint8_t *at = page + 4;

	if (!chunk->value_count || chunk->value_count == rows) {
		at = put_varint(at, rows << 1);
		*at++ = chunk->value_count > 0;
	} else {
		at = put_varint(at, (rows + 7) / 8 << 1 | 1);
		for (size_t i = 0; i < (rows + 7) / 8; i++)
			*at++ = ~chunk->nulls[i];
	}
	store_le32(page, at - page - 4);
	return at;
}

static uint8_t *put_miniblock(uint8_t *at, const uint64_t *deltas, uint64_t min, unsigned width)
{
	uint8_t *end = at + MINIBLOCK / 8 * width;
	unsigned filled = 0;
	uint64_t word = 0;

	for (size_t i = 0; width && i < MINIBLOCK; i++) {
		uint64_t value = deltas[i] - min;

		word |= value << filled;
		filled += width;
		if (filled >= 64) {
			store_le64(at, word);
			at += 8;
			filled -= 64;
			word = filled ? value >> (width - filled) : 0;
		}
	}
	store_le64(at, word);
	return end;
}

/* values[-1] is the value before the block. The differences may wrap, as the format allows. */
static uint8_t *put_delta_block(uint8_t *at, const int64_t *values, size_t count)
{
	uint64_t deltas[DELTA_BLOCK];
	int64_t min = INT64_MAX;
	uint8_t *widths;

	for (size_t i = 0; i < count; i++) {
		deltas[i] = (uint64_t)values[i] - (uint64_t)values[(ptrdiff_t)i - 1];
		min = MIN(min, (int64_t)deltas[i]);
	}
	for (size_t i = count; i < DELTA_BLOCK; i++)
		deltas[i] = min;
	widths = put_varint(at, zigzag(min));
	at = widths + MINIBLOCKS;
	for (size_t block = 0; block < MINIBLOCKS; block++) {
		const uint64_t *own = deltas + block * MINIBLOCK;
		uint64_t bits = 0;

		for (size_t i = 0; i < MINIBLOCK; i++)
			bits |= own[i] - min;
		widths[block] = bits ? 64 - __builtin_clzll(bits) : 0;
		at = put_miniblock(at, own, min, widths[block]);
	}
	return at;
}

static uint8_t *put_deltas(uint8_t *at, const int64_t *values, size_t count)
{
	at = put_varint(at, DELTA_BLOCK);
	at = put_varint(at, MINIBLOCKS);
	at = put_varint(at, count);
	at = put_varint(at, zigzag(values[0]));
	for (size_t i = 1; i < count; i += DELTA_BLOCK)
		at = put_delta_block(at, values + i, MIN(count - i, DELTA_BLOCK));
	return at;
}

/* Indexes take whole bytes, since zstd finds repeats in those and not in bits. */
static uint8_t *put_indexes(uint8_t *at, const struct column_chunk *chunk)
{
	size_t count = chunk->value_count, padding = -count % 8;
	size_t bytes = chunk->word_count > 256 ? 2 : 1;

	*at++ = 8 * bytes;
	if (chunk->word_count == 1) {
		at = put_varint(at, count << 1);
		*at++ = 0;
		return at;
	}
	at = put_varint(at, (count + padding) / 8 << 1 | 1);
	for (size_t i = 0; i < count; i++, at += bytes)
		store_le16(at, chunk->values[i]);
	memset(at, 0, padding * bytes);
	return at + padding * bytes;
}

static uint8_t *put_plain(uint8_t *at, const struct column_chunk *chunk)
{
	size_t count = chunk->value_count;

	if (chunk->type != PARQUET_BOOLEAN) {
		for (size_t i = 0; i < count; i++, at += 8)
			store_le64(at, chunk->values[i]);
		return at;
	}
	memset(at, 0, (count + 7) / 8);
	for (size_t i = 0; i < count; i++)
		at[i / 8] |= (chunk->values[i] != 0) << i % 8;
	return at + (count + 7) / 8;
}

enum parquet_encoding chunk_encoding(const struct column_chunk *chunk)
{
	if (chunk->word_count)
		return ENCODING_RLE_DICTIONARY;
	return chunk->type == PARQUET_INT64 && chunk->value_count ? ENCODING_DELTA_BINARY_PACKED
								  : ENCODING_PLAIN;
}

uint8_t *chunk_encode(uint8_t *page, const struct column_chunk *chunk, size_t rows)
{
	uint8_t *at = put_definition_levels(page, chunk, rows);

	switch (chunk_encoding(chunk)) {
	case ENCODING_RLE_DICTIONARY:
		return put_indexes(at, chunk);
	case ENCODING_DELTA_BINARY_PACKED:
		return put_deltas(at, chunk->values, chunk->value_count);
	default:
		return put_plain(at, chunk);
	}
}
