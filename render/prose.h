/*
 * The layout of text meant for reading: headings, wrapped sentences and aligned rows, all within
 * PROSE_COLUMNS. Whatever is printed is sanitized first, so it may come from a trace.
 */
#pragma once

#include "base/output.h"
#include "base/units.h"

#define PROSE_COLUMNS 100
#define PROSE_INDENT "  "

/* Shown only where output_wants_colour(). */
enum emphasis {
	EMPHASIS_NONE,
	EMPHASIS_STRONG,
	EMPHASIS_FAINT,
	EMPHASIS_WARNING,
	EMPHASIS_CRITICAL,
};

/* A blank line, then the heading. */
void prose_heading(struct output *output, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, ruled to the margin: the start of a chapter. */
void prose_chapter(struct output *output, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints `lead`, such as an indent or a label, then the text, wrapped under its own first word. */
void prose_paragraph(struct output *output, enum emphasis lead_emphasis, const char *lead,
		     const char *format, ...) PRINTF_LIKE(4, 5);
/* An indented paragraph. */
#define prose_note(output, ...) prose_paragraph(output, EMPHASIS_NONE, PROSE_INDENT, __VA_ARGS__)

/*
 * An indented row. `widths` has one for each cell and ends with 0. A negative width aligns left,
 * and cuts what is too long; numbers, aligned right, are never cut.
 */
void prose_row(struct output *output, const int *widths, const char *const *cells);
/* The same, for the headings of columns. */
void prose_header(struct output *output, const int *widths, const char *const *cells);

#define CELLS(...) ((const char *const[]){ __VA_ARGS__ })

struct bar {
	char text[PROSE_COLUMNS + 1];
};

/* `share` of `longest` marks. A share too small for one still shows, since tails matter most. */
struct bar prose_bar(double share, int longest);
