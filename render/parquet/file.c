/* Writes the pages of each row group, and at the end the metadata that says where they lie. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "render/parquet/file.h"

#define MAGIC "PAR1"
#define ZSTD_LEVEL 1
#define MAX_PAGE_HEADER_BYTES 64
/* Longer text is left out of the statistics, to keep the metadata small. */
#define MAX_STATISTIC_BYTES 256

enum {
	DATA_PAGE = 0,
	DICTIONARY_PAGE = 2,
	CODEC_ZSTD = 6,
	REPETITION_OPTIONAL = 1,
};

struct chunk_extent {
	uint64_t start, data_start, unpacked_bytes;
};

static void write_bytes(struct parquet_file *file, const void *bytes, size_t length)
{
	output_write(file->output, bytes, length);
	file->offset += length;
}

int parquet_file_begin(struct parquet_file *file)
{
	file->compressor = ZSTD_createCCtx();
	file->row_groups = open_memstream(&file->row_group_bytes, &file->row_group_length);
	write_bytes(file, MAGIC, strlen(MAGIC));
	return file->compressor && file->row_groups ? 0 : -ENOMEM;
}

/* Compresses and writes the `length` bytes in file->page. Returns their size with the header. */
static ssize_t write_page(struct parquet_file *file, size_t length, bool is_dictionary,
			  size_t count, enum parquet_encoding encoding)
{
	uint8_t header[MAX_PAGE_HEADER_BYTES];
	struct thrift thrift = { 0 };
	size_t packed;
	long header_length;

	if (array_reserve(file->packed, file->packed_capacity, ZSTD_compressBound(length)))
		return -ENOMEM;
	packed = ZSTD_compressCCtx(file->compressor, file->packed, file->packed_capacity,
				   file->page, length, ZSTD_LEVEL);
	if (ZSTD_isError(packed) || !(thrift.file = fmemopen(header, sizeof(header), "w")))
		return -ENOMEM;
	thrift_begin(&thrift, THRIFT_ELEMENT); /* PageHeader */
	thrift_i32(&thrift, 1, is_dictionary ? DICTIONARY_PAGE : DATA_PAGE);
	thrift_i32(&thrift, 2, (int32_t)length);
	thrift_i32(&thrift, 3, (int32_t)packed);
	thrift_begin(&thrift, is_dictionary ? 7 : 5);
	thrift_i32(&thrift, 1, (int32_t)count);
	thrift_i32(&thrift, 2, encoding);
	if (!is_dictionary) {
		thrift_i32(&thrift, 3, ENCODING_RLE); /* of definition levels */
		thrift_i32(&thrift, 4, ENCODING_RLE); /* of repetition levels */
	}
	thrift_end(&thrift);
	thrift_end(&thrift);
	header_length = ftell(thrift.file);
	fclose(thrift.file);
	write_bytes(file, header, header_length);
	write_bytes(file, file->packed, packed);
	return (ssize_t)(header_length + length);
}

static ssize_t write_dictionary(struct parquet_file *file, const struct column_chunk *chunk)
{
	size_t used = 0;

	for (size_t i = 0; i < chunk->word_count; i++) {
		size_t length = strlen(chunk->words[i]->text);

		if (array_reserve(file->page, file->page_capacity, used + 4 + length))
			return -ENOMEM;
		store_le32(file->page + used, length);
		memcpy(file->page + used + 4, chunk->words[i]->text, length);
		used += 4 + length;
	}
	return write_page(file, used, true, chunk->word_count, ENCODING_PLAIN);
}

static void describe_text_range(struct thrift *thrift, const struct column_chunk *chunk)
{
	const char *min = chunk->words[0]->text, *max = min;

	for (size_t i = 1; i < chunk->word_count; i++) {
		const char *text = chunk->words[i]->text;

		min = strcmp(text, min) < 0 ? text : min;
		max = strcmp(text, max) > 0 ? text : max;
	}
	if (strlen(min) > MAX_STATISTIC_BYTES || strlen(max) > MAX_STATISTIC_BYTES)
		return;
	thrift_string(thrift, 5, max);
	thrift_string(thrift, 6, min);
}

/* Doubles that are not negative are in the order of their bits. */
static void describe_number_range(struct thrift *thrift, const struct column_chunk *chunk)
{
	size_t length = chunk->type == PARQUET_BOOLEAN ? 1 : 8;
	int64_t min = INT64_MAX, max = INT64_MIN;
	uint8_t bytes[8];

	for (size_t i = 0; i < chunk->value_count; i++) {
		min = MIN(min, chunk->values[i]);
		max = MAX(max, chunk->values[i]);
	}
	if (chunk->type == PARQUET_DOUBLE && min < 0)
		return;
	store_le64(bytes, max);
	thrift_binary(thrift, 5, bytes, length);
	store_le64(bytes, min);
	thrift_binary(thrift, 6, bytes, length);
}

static void describe_chunk(struct thrift *thrift, const struct parquet_column *column, size_t rows,
			   struct chunk_extent extent, uint64_t end)
{
	const struct column_chunk *chunk = &column->chunk;

	thrift_begin(thrift, THRIFT_ELEMENT); /* ColumnChunk */
	thrift_i64(thrift, 2, (int64_t)extent.start);
	thrift_begin(thrift, 3); /* ColumnMetaData */
	thrift_i32(thrift, 1, chunk->type);
	thrift_list(thrift, 2, THRIFT_I32, chunk->word_count ? 3 : 2);
	if (chunk->word_count)
		thrift_i32(thrift, THRIFT_ELEMENT, ENCODING_PLAIN);
	thrift_i32(thrift, THRIFT_ELEMENT, ENCODING_RLE);
	thrift_i32(thrift, THRIFT_ELEMENT, chunk_encoding(chunk));
	thrift_list(thrift, 3, THRIFT_BINARY, 1);
	thrift_string(thrift, THRIFT_ELEMENT, column->name);
	thrift_i32(thrift, 4, CODEC_ZSTD);
	thrift_i64(thrift, 5, (int64_t)rows);
	thrift_i64(thrift, 6, (int64_t)extent.unpacked_bytes);
	thrift_i64(thrift, 7, (int64_t)(end - extent.start));
	thrift_i64(thrift, 9, (int64_t)extent.data_start);
	if (chunk->word_count)
		thrift_i64(thrift, 11, (int64_t)extent.start);
	thrift_begin(thrift, 12); /* Statistics */
	thrift_i64(thrift, 3, (int64_t)(rows - chunk->value_count));
	if (chunk->word_count)
		describe_text_range(thrift, chunk);
	else if (chunk->value_count)
		describe_number_range(thrift, chunk);
	thrift_end(thrift);
	thrift_end(thrift);
	thrift_end(thrift);
}

static int write_chunk(struct parquet_file *file, const struct column_chunk *chunk, size_t rows,
		       struct chunk_extent *extent)
{
	ssize_t dictionary_bytes, data_bytes;

	extent->start = file->offset;
	dictionary_bytes = chunk->word_count ? write_dictionary(file, chunk) : 0;
	extent->data_start = file->offset;
	if (dictionary_bytes < 0 || array_reserve(file->page, file->page_capacity, MAX_PAGE_BYTES))
		return -ENOMEM;
	data_bytes = write_page(file, chunk_encode(file->page, chunk, rows) - file->page, false,
				rows, chunk_encoding(chunk));
	extent->unpacked_bytes = dictionary_bytes + data_bytes;
	return data_bytes < 0 ? -ENOMEM : 0;
}

int parquet_file_add_row_group(struct parquet_file *file, size_t rows)
{
	struct thrift thrift = { file->row_groups };
	uint64_t unpacked_bytes = 0;

	thrift_begin(&thrift, THRIFT_ELEMENT); /* RowGroup */
	thrift_list(&thrift, 1, THRIFT_STRUCT, file->column_count);
	for (size_t i = 0; i < file->column_count; i++) {
		struct chunk_extent extent;

		if (write_chunk(file, &file->columns[i].chunk, rows, &extent))
			return -ENOMEM;
		describe_chunk(&thrift, &file->columns[i], rows, extent, file->offset);
		unpacked_bytes += extent.unpacked_bytes;
	}
	thrift_i64(&thrift, 2, (int64_t)unpacked_bytes);
	thrift_i64(&thrift, 3, (int64_t)rows);
	thrift_end(&thrift);
	file->row_group_count++;
	file->row_count += rows;
	return 0;
}

static void describe_schema(struct thrift *thrift, const struct parquet_file *file)
{
	thrift_list(thrift, 2, THRIFT_STRUCT, file->column_count + 1);
	thrift_begin(thrift, THRIFT_ELEMENT); /* SchemaElement, the root */
	thrift_string(thrift, 4, "schema");
	thrift_i32(thrift, 5, (int32_t)file->column_count);
	thrift_end(thrift);
	for (size_t i = 0; i < file->column_count; i++) {
		const struct parquet_column *column = &file->columns[i];

		thrift_begin(thrift, THRIFT_ELEMENT);
		thrift_i32(thrift, 1, column->chunk.type);
		thrift_i32(thrift, 3, REPETITION_OPTIONAL);
		thrift_string(thrift, 4, column->name);
		if (column->meaning != CONVERTED_NONE)
			thrift_i32(thrift, 6, column->meaning);
		thrift_end(thrift);
	}
}

/* Readers use the statistics only if the file says that each column sorts as its type does. */
static void describe_orders(struct thrift *thrift, size_t column_count)
{
	thrift_list(thrift, 7, THRIFT_STRUCT, column_count);
	for (size_t i = 0; i < column_count; i++) {
		thrift_begin(thrift, THRIFT_ELEMENT);
		thrift_begin(thrift, 1);
		thrift_end(thrift);
		thrift_end(thrift);
	}
}

int parquet_file_end(struct parquet_file *file)
{
	char *footer = NULL;
	size_t length = 0;
	struct thrift thrift = { open_memstream(&footer, &length) };
	bool failed = fflush(file->row_groups) || ferror(file->row_groups);
	uint8_t length_bytes[4];

	if (!thrift.file)
		return -ENOMEM;
	thrift_begin(&thrift, THRIFT_ELEMENT); /* FileMetaData */
	thrift_i32(&thrift, 1, 1);
	describe_schema(&thrift, file);
	thrift_i64(&thrift, 3, (int64_t)file->row_count);
	thrift_list(&thrift, 4, THRIFT_STRUCT, file->row_group_count);
	fwrite(file->row_group_bytes, 1, file->row_group_length, thrift.file);
	thrift_string(&thrift, 6, "iocap version " IOCAP_VERSION " (build release)");
	describe_orders(&thrift, file->column_count);
	thrift_end(&thrift);
	failed |= ferror(thrift.file);
	failed |= fclose(thrift.file);
	if (!failed) {
		store_le32(length_bytes, length);
		write_bytes(file, footer, length);
		write_bytes(file, length_bytes, sizeof(length_bytes));
		write_bytes(file, MAGIC, strlen(MAGIC));
	}
	free(footer);
	return failed ? -ENOMEM : 0;
}

void parquet_file_free(struct parquet_file *file)
{
	ZSTD_freeCCtx(file->compressor);
	if (file->row_groups)
		fclose(file->row_groups);
	free(file->row_group_bytes);
	free(file->page);
	free(file->packed);
}
