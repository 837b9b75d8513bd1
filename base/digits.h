/*
 * Writes numbers without stdio, for code that prints once per event. Each function returns the end
 * of its text. All but put_digits() store eight bytes at a time, and need MAX_DIGITS bytes of room.
 */
#pragma once

#include <stdint.h>

#include "base/bytes.h"
#include "base/util.h"

#define MAX_DIGITS 20
#define WORD_DIGITS 8
#define WORD_LIMIT 100000000u
#define WORD_OF(character) (UINT64_C(0x0101010101010101) * (character))

/*
 * Returns the eight digits of a value below WORD_LIMIT, one in each byte, the first in the lowest.
 * Each step splits every group of digits in two, and divides by multiplying and shifting.
 */
static inline uint64_t digit_word(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - 10 * tens) << 8;
}

/* The last digit is never a leading zero. */
static inline int leading_zeros(uint64_t digits)
{
	return __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
}

/* Writes "%08u" of a value below WORD_LIMIT. */
static inline char *put_word(char *target, uint32_t value)
{
	store_le64(target, digit_word(value) | WORD_OF('0'));
	return target + WORD_DIGITS;
}

/* Writes "%8u" of a value below WORD_LIMIT. */
static inline char *put_spaced_word(char *target, uint32_t value)
{
	uint64_t digits = digit_word(value);

	store_le64(target, digits | WORD_OF(' ') | WORD_OF('0') << 8 * leading_zeros(digits));
	return target + WORD_DIGITS;
}

/* Writes "%u" of a value below WORD_LIMIT. */
static inline char *put_short_word(char *target, uint32_t value)
{
	uint64_t digits = digit_word(value);
	int zeros = leading_zeros(digits);

	store_le64(target, (digits | WORD_OF('0')) >> 8 * zeros);
	return target + WORD_DIGITS - zeros;
}

static inline char *put_unsigned(char *target, uint64_t value)
{
	uint64_t upper;

	if (likely(value < WORD_LIMIT))
		return put_short_word(target, value);
	upper = value / WORD_LIMIT;
	if (likely(upper < WORD_LIMIT))
		target = put_short_word(target, upper);
	else
		target = put_word(put_short_word(target, upper / WORD_LIMIT), upper % WORD_LIMIT);
	return put_word(target, value % WORD_LIMIT);
}

static inline char *put_signed(char *target, int64_t value)
{
	if (value < 0)
		*target++ = '-';
	return put_unsigned(target, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Writes exactly `count` digits, with leading zeros. */
static inline char *put_digits(char *target, uint64_t value, int count)
{
	int left = count;

	for (; left >= WORD_DIGITS; left -= WORD_DIGITS, value /= WORD_LIMIT)
		put_word(target + left - WORD_DIGITS, value % WORD_LIMIT);
	for (; left-- > 0; value /= 10)
		target[left] = (char)('0' + value % 10);
	return target + count;
}
