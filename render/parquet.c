/* The Parquet format. It collects a table's rows by column, a row group at a time. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "render/backend.h"
#include "render/parquet/file.h"

/* A row group ends early once its dictionaries hold this much, as they may with long paths. */
#define MAX_DICTIONARY_BYTES (8 << 20)

struct parquet {
	struct parquet_file file;
	size_t rows, dictionary_bytes; /* of the current row group */
};

static void set_column(struct parquet_column *column, const char *name, enum value_type type)
{
	column->name = name;
	column->chunk.type = type == TYPE_TEXT      ? PARQUET_BYTE_ARRAY
			     : type == TYPE_BOOLEAN ? PARQUET_BOOLEAN
			     : type_is_real(type)   ? PARQUET_DOUBLE
						    : PARQUET_INT64;
	column->meaning = type == TYPE_TEXT        ? CONVERTED_UTF8
			  : type == TYPE_TIMESTAMP ? CONVERTED_TIMESTAMP_MICROS
						   : CONVERTED_NONE;
}

static int begin(struct table *table)
{
	const struct table_options *options = &table->options;
	size_t count = options->column_count + options->constants->count;
	struct parquet *parquet = table->state = calloc(1, sizeof(*parquet));
	struct parquet_column *columns = parquet ? calloc(count, sizeof(*columns)) : NULL;

	if (!columns)
		return -ENOMEM;
	parquet->file = (struct parquet_file){ table->output, columns, count };
	for (size_t i = 0; i < options->constants->count; i++)
		set_column(columns++, options->constants->keys[i], TYPE_TEXT);
	for (size_t i = 0; i < options->column_count; i++)
		set_column(columns++, options->columns[i].key, options->columns[i].type);
	return parquet_file_begin(&parquet->file);
}

static struct dictionary_word *add_word(struct parquet *parquet, struct column_chunk *chunk,
					const char *text, size_t length, uint64_t hash)
{
	struct dictionary_word *word;

	if (array_reserve(chunk->words, chunk->word_capacity, chunk->word_count + 1) ||
	    !(word = malloc(sizeof(*word) + length + 1)))
		return NULL;
	word->index = chunk->word_count;
	memcpy(word->text, text, length + 1);
	chunk->words[chunk->word_count++] = word;
	parquet->dictionary_bytes += length;
	return map_put(&chunk->words_by_hash, hash, word) ? NULL : word;
}

static struct dictionary_word *find_word(struct parquet *parquet, struct column_chunk *chunk,
					 const char *raw)
{
	char text[MAX_CELL_TEXT], *end = put_sanitized(text, raw);
	struct dictionary_word *word;
	uint64_t hash;

	*end = '\0';
	hash = hash_string(text);
	word = map_get(&chunk->words_by_hash, hash);
	return word && !strcmp(word->text, text) ? word
						 : add_word(parquet, chunk, text, end - text, hash);
}

static inline int put_value(struct parquet *parquet, struct column_chunk *chunk,
			    const struct value *value)
{
	if (!value->is_set) {
		chunk->nulls[parquet->rows / 8] |= 1 << parquet->rows % 8;
	} else if (chunk->type != PARQUET_BYTE_ARRAY) {
		chunk->values[chunk->value_count++] = value->integer;
	} else {
		if (!chunk->latest_word || strcmp(chunk->latest_word->text, value->text) != 0)
			chunk->latest_word = find_word(parquet, chunk, value->text);
		if (!chunk->latest_word)
			return -ENOMEM;
		chunk->values[chunk->value_count++] = (int64_t)chunk->latest_word->index;
	}
	return 0;
}

static void empty_chunks(struct parquet *parquet)
{
	for (size_t i = 0; i < parquet->file.column_count; i++) {
		struct column_chunk *chunk = &parquet->file.columns[i].chunk;

		while (chunk->word_count)
			free(chunk->words[--chunk->word_count]);
		map_free(&chunk->words_by_hash, NULL);
		memset(chunk->nulls, 0, sizeof(chunk->nulls));
		chunk->latest_word = NULL;
		chunk->value_count = 0;
	}
	parquet->rows = parquet->dictionary_bytes = 0;
}

static int end_row_group(struct parquet *parquet)
{
	int result = parquet->rows ? parquet_file_add_row_group(&parquet->file, parquet->rows) : 0;

	empty_chunks(parquet);
	return result;
}

static int put_row(struct table *table, const struct value *values)
{
	const struct table_options *options = &table->options;
	struct parquet *parquet = table->state;
	struct parquet_column *column = parquet->file.columns;
	int result = 0;

	for (size_t i = 0; i < options->constants->count; i++)
		result |= put_value(parquet, &column++->chunk, &options->constants->values[i]);
	for (size_t i = 0; i < options->column_count; i++)
		result |= put_value(parquet, &column++->chunk, &values[i]);
	if (result ||
	    (++parquet->rows < ROW_GROUP_ROWS && parquet->dictionary_bytes < MAX_DICTIONARY_BYTES))
		return result;
	return end_row_group(parquet);
}

static void finish(struct table *table, const struct warnings *warnings)
{
	struct parquet *parquet = table->state;
	int result = end_row_group(parquet) ?: parquet_file_end(&parquet->file);

	(void)warnings;
	table->output->failure = table->output->failure ?: result;
}

static void parquet_free(struct table *table)
{
	struct parquet *parquet = table->state;

	if (!parquet)
		return;
	empty_chunks(parquet);
	for (size_t i = 0; i < parquet->file.column_count; i++)
		free(parquet->file.columns[i].chunk.words);
	free(parquet->file.columns);
	parquet_file_free(&parquet->file);
	free(parquet);
}

const struct backend backend_parquet = {
	.begin_block = begin,
	.put_row = put_row,
	.finish = finish,
	.free = parquet_free,
	.write_document = document_write_rows,
};
