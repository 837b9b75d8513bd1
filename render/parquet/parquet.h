/*
 * A writer of Parquet, for flat tables only. Every column may be null, and has one data page in
 * each row group. The numbers here are those of the format's Thrift definition, parquet.thrift.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/map.h"

/* A dictionary of this many rows has indexes of at most 16 bits. */
#define ROW_GROUP_ROWS 65536
/* This is room for any page but a dictionary's. */
#define MAX_PAGE_BYTES (10 * ROW_GROUP_ROWS)

enum parquet_type {
	PARQUET_BOOLEAN = 0,
	PARQUET_INT64 = 2,
	PARQUET_DOUBLE = 5,
	PARQUET_BYTE_ARRAY = 6,
};

enum parquet_encoding {
	ENCODING_PLAIN = 0,
	ENCODING_RLE = 3,
	ENCODING_DELTA_BINARY_PACKED = 5,
	ENCODING_RLE_DICTIONARY = 8,
};

/* This holds one column of the row group that is being collected. */
struct column_chunk {
	enum parquet_type type;
	/* Nulls take no place here. Text is an index into `words`, and a double is its bits. */
	int64_t values[ROW_GROUP_ROWS];
	size_t value_count;
	uint8_t nulls[ROW_GROUP_ROWS / 8]; /* a bit for each row */
	struct dictionary_word {
		size_t index;
		char text[];
	} * *words, *latest_word;
	size_t word_count, word_capacity;
	struct map words_by_hash;
};

enum parquet_encoding chunk_encoding(const struct column_chunk *chunk);
/* Writes the body of the data page, and returns its end. */
uint8_t *chunk_encode(uint8_t *page, const struct column_chunk *chunk, size_t rows);
/* Writes an unsigned number seven bits at a time, as Parquet and Thrift both do. */
uint8_t *put_varint(uint8_t *target, uint64_t value);

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

/* The rest writes Thrift's compact protocol, in which Parquet keeps its metadata. */

enum thrift_type {
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

/* An element of a list has this in place of a field's number. */
#define THRIFT_ELEMENT 0

/* Set `file` and zero the rest. The fields of a struct must come in order, at most 15 apart. */
struct thrift {
	FILE *file;
	int depth;
	int latest_field[8];
};

void thrift_i32(struct thrift *thrift, int field, int32_t value);
void thrift_i64(struct thrift *thrift, int field, int64_t value);
void thrift_binary(struct thrift *thrift, int field, const void *bytes, size_t length);
void thrift_string(struct thrift *thrift, int field, const char *text);
/* The `count` elements follow. */
void thrift_list(struct thrift *thrift, int field, enum thrift_type type, size_t count);
void thrift_begin(struct thrift *thrift, int field);
void thrift_end(struct thrift *thrift);
