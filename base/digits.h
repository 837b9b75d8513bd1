/* Numbers as text without stdio, for code that prints once per event. Each returns the new end. */
#pragma once

#include <stdint.h>
#include <string.h>

#define MOST_DIGITS 20

static inline int count_digits(uint64_t value)
{
	int count = 1;

	for (; value >= 10; value /= 10)
		count++;
	return count;
}

/* Exactly `count` digits, with leading zeros. */
static inline char *put_digits(char *target, uint64_t value, int count)
{
	for (int i = count; i-- > 0; value /= 10)
		target[i] = (char)('0' + value % 10);
	return target + count;
}

static inline char *put_unsigned(char *target, uint64_t value)
{
	return put_digits(target, value, count_digits(value));
}

static inline char *put_signed(char *target, int64_t value)
{
	if (value < 0)
		*target++ = '-';
	return put_unsigned(target, value < 0 ? -(uint64_t)value : (uint64_t)value);
}
