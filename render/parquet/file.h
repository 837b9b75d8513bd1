/* A Parquet file that is being written. Each function returns 0 or -ENOMEM. */
#pragma once

#include <zstd.h>

#include "base/output.h"
#include "render/parquet/parquet.h"

enum converted_type {
	CONVERTED_NONE = -1,
	CONVERTED_UTF8 = 0,
	CONVERTED_TIMESTAMP_MICROS = 10,
};

struct parquet_column {
	const char *name;
	enum converted_type meaning;
	struct column_chunk chunk;
};

/* Set the first three, which remain the caller's, and zero the rest. */
struct parquet_file {
	struct output *output;
	struct parquet_column *columns;
	size_t column_count;

	uint64_t offset, row_count;
	ZSTD_CCtx *compressor;
	uint8_t *page, *packed;
	size_t page_capacity, packed_capacity;
	FILE *row_groups; /* This collects their metadata in `row_group_bytes`. */
	char *row_group_bytes;
	size_t row_group_length, row_group_count;
};

int parquet_file_begin(struct parquet_file *file);
/* Writes what the columns' chunks hold. */
int parquet_file_add_row_group(struct parquet_file *file, size_t rows);
int parquet_file_end(struct parquet_file *file);
void parquet_file_free(struct parquet_file *file);
