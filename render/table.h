/* Rows of typed cells as text, JSON or CSV. A view declares its columns once. */
#pragma once

#include <stdint.h>

#include "base/output.h"
#include "base/warnings.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_HTML
};

enum column_type {
	COLUMN_TEXT,     /* .text, untrusted; NULL is absent */
	COLUMN_INTEGER,  /* .integer; negative is absent */
	COLUMN_DURATION, /* .integer ns; negative is absent; text shows "35.1 ms" */
	COLUMN_TIME,     /* .integer ns from time zero; negative is absent; text shows seconds */
	COLUMN_BYTES,    /* .integer; negative is absent; text shows "4 KiB" */
	COLUMN_REAL,     /* .real; NAN is absent; text shows two decimals */
};

struct column {
	const char *key;     /* in JSON and CSV; promised once released */
	const char *heading; /* in text; NULL leaves the column out of text */
	enum column_type type;
	int width; /* the least width in streamed text */
};

/* Absent is null in JSON, empty in CSV and "-" in text. */
union cell {
	const char *text;
	int64_t integer;
	double real;
};

struct table_options {
	enum format format;
	/* JSON is { "schema": 1, KEY: [rows], "notes": [...], "warnings": [...] }. */
	const char *key;
	const struct column *columns; /* must outlive the table */
	size_t column_count;
	/*
	 * Holds text rows until the end or a break and fits the columns to them. For short tables.
	 */
	bool fit;
};

struct table;

struct table *table_open(struct output *output, const struct table_options *options);
/* One cell for each column. Returns the output's failure, such as -EPIPE. */
int table_row(struct table *table, const union cell *cells);
/* In text, ends a block: the next row comes after a blank line and new headings. */
int table_break(struct table *table);
/* A sentence for under the text and for "notes" in JSON. CSV has no place for it. */
int table_note(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Writes the end of the document. */
int table_finish(struct table *table, const struct warnings *warnings);
void table_free(struct table *table);
