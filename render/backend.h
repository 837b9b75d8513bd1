/* What tables and documents ask of a format. A format is one file, and one row in `backends`. */
#pragma once

#include <stdarg.h>

#include "render/document.h"

/* Longer text is cut. This is enough for any path. */
#define MAX_CELL_TEXT 8192
/* A cell needs this much room if every byte is escaped, and it is quoted. */
#define MAX_CELL_BYTES (2 * MAX_CELL_TEXT + 8)
#define MAX_PARAGRAPH_BYTES 4096

struct table {
	struct output *output;
	struct table_options options;
	const struct backend *backend;
	uint64_t block_count;
	uint64_t row_count; /* This counts the rows of the latest block. */
	bool in_block;
	char **notes;
	size_t note_count;
	size_t note_capacity;
	void *state; /* The back end owns this. */
};

struct backend {
	/*
	 * These write streamed tables, and the last three may be NULL. A format with no `end_block`
	 * has one block, whatever the breaks.
	 */
	int (*begin_block)(struct table *table);
	int (*put_row)(struct table *table, const struct value *values);
	int (*end_block)(struct table *table);
	void (*finish)(struct table *table, const struct warnings *warnings);
	void (*free)(struct table *table);

	int (*write_document)(struct document *doc, const struct layout *layout);

	/* Only formats that run a layout's page function have these. */
	void (*section)(struct document *doc, const char *id, const char *title);
	void (*end_section)(struct document *doc, const char *footnote);
	void (*paragraph)(struct document *doc, const char *text, bool is_note);
	void (*headings)(struct document *doc);
	void (*row)(struct document *doc, const char *label, const json_t *row);
	void (*print)(struct document *doc, const char *format, va_list *arguments);

	/* Only formats that show what prose_*() writes have these. The text is sanitized. */
	void (*title)(struct document *doc, const char *text, bool is_ruled);
	void (*prose)(struct document *doc, enum emphasis emphasis, const char *lead,
		      const char *text);
	void (*line)(struct document *doc, const char *lead, const char *text);
	void (*cells)(struct document *doc, const char *const *cells);
};

extern const struct backend backend_text, backend_json, backend_csv, backend_html, backend_parquet;
/* This is indexed by enum format. */
extern const struct backend *const backends[];

/* Each of these returns the end of what it wrote, which it does not terminate. */
char *put_sanitized(char *target, const char *text);
char *put_real(char *target, double real, int decimals);
/* Writes a number that is not null, as CSV and JSON hold it. */
char *put_plain_number(char *target, enum value_type type, const struct value *value);

#define for_each_column(column, doc)                                                               \
	for (const struct column *(column) = (doc)->columns; (column)->heading || (column)->title; \
	     (column)++)

/* The formats that show prose share these four. */
void prose_section(struct document *doc, const char *id, const char *title);
void prose_end_section(struct document *doc, const char *footnote);
void prose_text(struct document *doc, const char *text, bool is_note);
void prose_print(struct document *doc, const char *format, va_list *arguments) PRINTF_LIKE(2, 0);

const char *column_path(const struct column *column);
/* Writes the content of one cell through the back end's `print`. */
void document_cell(struct document *doc, const struct column *column, const char *label,
		   const json_t *row);
/* This serves as `write_document` for a format that holds only tables. */
int document_write_rows(struct document *doc, const struct layout *layout);
