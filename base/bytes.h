/* Loads and stores of a stated byte order, at any alignment. The caller checks the bounds. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define DEFINE_ACCESSORS(order, bits)                                                              \
	static inline uint##bits##_t load_##order##bits(const void *source)                        \
	{                                                                                          \
		uint##bits##_t value;                                                              \
		memcpy(&value, source, sizeof(value));                                             \
		return order##bits##toh(value);                                                    \
	}                                                                                          \
	static inline void store_##order##bits(void *target, uint##bits##_t value)                 \
	{                                                                                          \
		value = hto##order##bits(value);                                                   \
		memcpy(target, &value, sizeof(value));                                             \
	}

DEFINE_ACCESSORS(le, 16)
DEFINE_ACCESSORS(le, 32)
DEFINE_ACCESSORS(le, 64)
DEFINE_ACCESSORS(be, 16)
DEFINE_ACCESSORS(be, 32)
DEFINE_ACCESSORS(be, 64)

#undef DEFINE_ACCESSORS
