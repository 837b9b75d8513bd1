/*
 * Columns, values and streamed tables. A view declares each column once, and every format writes
 * from that declaration. Adding a row allocates nothing, unless text is fitted.
 */
#pragma once

#include <math.h>

#include "base/output.h"
#include "render/figures.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_HTML, /* Only documents have this format. */
	FORMAT_PARQUET,
};

struct document;

struct column {
	const char *key;     /* JSON and CSV use this name, which is promised once released. */
	const char *heading; /* Text leaves the column out if this is NULL. */
	enum value_type type;
	int width;        /* Text pads the column to this width, unless it is fitted. */
	const char *help; /* This says what the value is, and when it is null. */

	/* The remaining members are for the tables of a document, whose rows are JSON objects. */
	const char *title; /* HTML leaves the column out if this is NULL. */
	const char *path;  /* The value is here, if that is not at `key`. */
	/* This writes the cell with document_print(), in place of a value that is not null. */
	void (*show)(struct document *doc, const json_t *row);
	/* The page's script draws the cell with this function of render/html/script/cells.js. */
	const char *cell;
	bool is_label;     /* The cell shows the label that was given with the row. */
	bool is_optional;  /* HTML leaves the column out if every row has null or 0. */
	bool aligns_right; /* Text aligns the column as it would a number. */
};

/* A null value is null in JSON, empty in CSV and "-" in text. A zeroed value is null. */
struct value {
	bool is_set;
	int32_t utc_offset_s; /* A timestamp is written in this zone. */
	union {
		const char *text;
		int64_t integer;
		double real;
	};
};

#define VALUE_NULL ((struct value){ false })

/* NULL becomes null. */
static inline struct value value_text(const char *text)
{
	return (struct value){ text != NULL, .text = text };
}

static inline struct value value_integer(int64_t integer)
{
	return (struct value){ true, .integer = integer };
}

/* A negative measure, such as TIME_ABSENT, becomes null. */
static inline struct value value_measure(int64_t measure)
{
	return (struct value){ measure >= 0, .integer = measure };
}

/* `zero_ns` is time zero on the wall clock. It is negative if unknown, which gives null. */
static inline struct value value_timestamp(int64_t zero_ns, int64_t time_ns, int32_t utc_offset_s)
{
	return (struct value){ zero_ns >= 0 && time_ns >= 0, utc_offset_s,
			       .integer = (int64_t)(((uint64_t)zero_ns + time_ns) / NS_PER_US) };
}

/* NAN and the infinities become null. */
static inline struct value value_real(double real)
{
	return (struct value){ isfinite(real), .real = real };
}

/*
 * With these two, one line declares a column together with its value:
 *
 *	#define COLUMNS(X) X(value_integer(request->id), "id", "ID", TYPE_INTEGER, 7, "its ID") ...
 *	static const struct column columns[] = { COLUMNS(COLUMN_OF) };
 *	const struct value values[] = { COLUMNS(VALUE_OF) };
 */
#define COLUMN_OF(value, ...) { __VA_ARGS__ },
#define VALUE_OF(value, ...) value,

/* Parquet begins every row with these columns of text. */
struct table_constants {
	const char *const *keys;
	const struct value *values;
	size_t count;
};

struct table_options {
	enum format format;
	/* JSON is { "schema": 1, KEY: [rows], "notes": [...], "warnings": [...] }. */
	const char *key;
	const struct column *columns; /* These must outlive the table. */
	size_t column_count;
	bool fit; /* Text holds the rows of each block and fits the columns to them. */
	/* If this is set, text shows times of day. It is negative if the trace has no clock. */
	const int64_t *zero_of_day_ns;
	const struct table_constants
		*constants; /* Parquet needs these, and the rest ignore them. */
};

struct table;

/* Returns NULL without memory. */
struct table *table_open(struct output *output, const struct table_options *options);
/* Takes one value for each column. Returns the output's failure, such as -EPIPE. */
int table_add(struct table *table, const struct value *values);
/* Ends a block of text, so that the next row comes after a blank line and new headings. */
int table_break(struct table *table);
/* Adds a sentence under the text, or to "notes" in JSON. CSV has no place for it. */
int table_note(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Writes the end of the table. `warnings` may be NULL. */
int table_finish(struct table *table, const struct warnings *warnings);
void table_free(struct table *table);
