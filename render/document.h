/*
 * A document is a JSON tree and one layout. The JSON format dumps the tree, CSV writes the layout's
 * table, and text and HTML both run the layout's page function.
 *
 * A page function calls document_*() for what both formats show, prose_*() for what only text
 * shows, and markup*() for what only HTML shows. In the other format, those two do nothing. Every
 * call sanitizes or escapes its arguments, so they may come from a trace.
 */
#pragma once

#include "render/table.h"

#define PROSE_COLUMNS 100
#define PROSE_INDENT "  "
/* This keeps a page small, whatever the trace holds. */
#define MAX_HTML_ROWS 200

struct layout {
	void (*page)(struct document *doc);
	/* These describe the document as one table. `rows` returns 0 or a negative errno. */
	const struct column *columns;
	size_t column_count;
	int (*rows)(struct table *table, const json_t *root);
};

struct document {
	struct output *output;
	enum format format;
	const json_t *root;
	const struct backend *backend;
	struct document *page; /* This is set only in the document that markup_prose() makes. */
	bool is_in_table;      /* That document ends its tables itself. */
	/* These describe the table that is being written. */
	const struct column *columns;
	uint64_t hidden_columns;
	size_t row_count;
	const char *source; /* See markup_source(). */
	/* HTML puts these on the next row. Each may be NULL. */
	struct row_marks {
		const char *path;   /* The row shows what is here in its device's object. */
		const char *op;     /* This comes before the row's label, as a filter. */
		const char *colour; /* This is a class in page.css. */
	} row;
	char cell[4 * PROSE_COLUMNS]; /* Text collects a cell here, to measure it. */
};

/* Returns 0 or a negative errno. */
int document_write(struct output *output, enum format format, const struct layout *layout,
		   const json_t *root);

/* Reads the column's value from a JSON object. */
struct value column_value(const struct column *column, const json_t *row);

static inline bool document_is_html(const struct document *doc)
{
	return doc->format == FORMAT_HTML;
}

/* This marks each place where text and HTML differ in a word or a limit. */
#define TEXT_OR_HTML(doc, text, html) (document_is_html(doc) ? (html) : (text))

/* HTML links to the section by `id`, which may be NULL. */
void document_section(struct document *doc, const char *id, const char *title);
/* `footnote` may be NULL. */
void document_end_section(struct document *doc, const char *footnote);
/* HTML sets a note smaller than a paragraph, and sets what is in its backquotes as code. */
void document_text(struct document *doc, bool is_note, const char *format, ...) PRINTF_LIKE(3, 4);
#define document_paragraph(doc, ...) document_text(doc, false, __VA_ARGS__)
#define document_note(doc, ...) document_text(doc, true, __VA_ARGS__)

/*
 * A list of columns ends with a zeroed one. The headings come with the first row, so a table with
 * no rows leaves nothing. Text cuts a left-aligned cell to its width, but never cuts a number.
 */
void document_begin_table(struct document *doc, const struct column *columns);
void document_row(struct document *doc, const char *label, const json_t *row);
/* Adds what is at `path` in the device's object, and tells the page's script so. */
void document_row_at(struct document *doc, const char *label, const json_t *device,
		     const char *path);
void document_end_table(struct document *doc);
/* Writes a table of an array's objects, and returns how many of them it showed. */
size_t document_table(struct document *doc, const struct column *columns, const json_t *rows,
		      size_t max_text_rows);
#define ALL_ROWS SIZE_MAX
/* Adds to the cell that a column's `show` is writing. It takes the conversions of markup(). */
void document_print(struct document *doc, const char *format, ...) PRINTF_LIKE(2, 3);

/* Emphasis shows only where output_wants_colour(). */
enum emphasis {
	EMPHASIS_NONE,
	EMPHASIS_STRONG,
	EMPHASIS_FAINT,
	EMPHASIS_WARNING,
	EMPHASIS_CRITICAL,
};

void prose_title(struct document *doc, bool is_ruled, const char *format, ...) PRINTF_LIKE(3, 4);
#define prose_heading(doc, ...) prose_title(doc, false, __VA_ARGS__)
#define prose_chapter(doc, ...) prose_title(doc, true, __VA_ARGS__)
/* Prints `lead`, such as an indent or a label, and then wraps the text under its first word. */
void prose_paragraph(struct document *doc, enum emphasis lead_emphasis, const char *lead,
		     const char *format, ...) PRINTF_LIKE(4, 5);
#define prose_note(doc, ...) prose_paragraph(doc, EMPHASIS_NONE, PROSE_INDENT, __VA_ARGS__)
/* Prints a line unchanged, so that a command can be pasted. The caller must have sanitized it. */
void prose_line(struct document *doc, const char *lead, const char *text);
/* Adds a row whose cells are already text, one for each column that has a heading. */
void prose_row(struct document *doc, const char *const *cells);
#define CELLS(...) ((const char *const[]){ __VA_ARGS__ })

struct bar {
	char text[PROSE_COLUMNS + 1];
};

/* Draws `share` of `max_marks`. A share too small for a mark still shows, as tails matter most. */
struct bar prose_bar(double share, int max_marks);

/*
 * This works like printf, but escapes every %s, for element content and quoted attributes alike,
 * and takes NULL as empty. It also knows %d, %zu, %lld, %%, and %f and %g with a precision.
 */
void markup(struct document *doc, const char *format, ...) PRINTF_LIKE(2, 3);
/* Writes everything up to the content of <main>. A page function calls this first. */
void markup_head(struct document *doc, const char *title, const char *subject);
/* Escapes the text, which may be NULL, and sets what is in backquotes as code. */
void markup_sentence(struct document *doc, const char *text);
/* `items` holds sentences, or objects with a "message". */
void markup_list(struct document *doc, const json_t *items);
/* Has the script fill the next table from this source in render/html/script/tables.js. */
static inline void markup_source(struct document *doc, const char *source)
{
	doc->source = source;
}

/* Writes a name that the script makes into a filter: a "device", a "party" or an "op". */
void markup_filter(struct document *doc, const char *filter, const char *choice, const char *text);
/* Embeds JSON for the script. */
void markup_data(struct document *doc, const char *id, const json_t *data);
/* Shows within the page what `show` would write as text of `root`, tables and bars included. */
void markup_prose(struct document *doc, void (*show)(struct document *doc), const json_t *root);
/* Says that a list was cut short, if it was. */
void markup_more(struct document *doc, size_t count, size_t shown);
