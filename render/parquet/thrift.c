#include <string.h>

#include "base/util.h"
#include "render/parquet/parquet.h"

#define MAX_VARINT_BYTES 10
/* A list this long has its length after its header, not in it. */
#define LONG_LIST 15

static void write_varint(struct thrift *thrift, uint64_t value)
{
	uint8_t bytes[MAX_VARINT_BYTES];

	fwrite(bytes, 1, put_varint(bytes, value) - bytes, thrift->file);
}

static void write_field(struct thrift *thrift, int field, enum thrift_type type)
{
	if (field == THRIFT_ELEMENT)
		return;
	fputc((field - thrift->latest_field[thrift->depth]) << 4 | type, thrift->file);
	thrift->latest_field[thrift->depth] = field;
}

void thrift_i32(struct thrift *thrift, int field, int32_t value)
{
	write_field(thrift, field, THRIFT_I32);
	write_varint(thrift, zigzag(value));
}

void thrift_i64(struct thrift *thrift, int field, int64_t value)
{
	write_field(thrift, field, THRIFT_I64);
	write_varint(thrift, zigzag(value));
}

void thrift_binary(struct thrift *thrift, int field, const void *bytes, size_t length)
{
	write_field(thrift, field, THRIFT_BINARY);
	write_varint(thrift, length);
	fwrite(bytes, 1, length, thrift->file);
}

void thrift_string(struct thrift *thrift, int field, const char *text)
{
	thrift_binary(thrift, field, text, strlen(text));
}

void thrift_list(struct thrift *thrift, int field, enum thrift_type type, size_t count)
{
	write_field(thrift, field, THRIFT_LIST);
	fputc((int)MIN(count, LONG_LIST) << 4 | type, thrift->file);
	if (count >= LONG_LIST)
		write_varint(thrift, count);
}

void thrift_begin(struct thrift *thrift, int field)
{
	write_field(thrift, field, THRIFT_STRUCT);
	thrift->latest_field[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift)
{
	fputc(0, thrift->file);
	thrift->depth--;
}
