/* The types of the values that we show, and how people read a figure of each type. */
#pragma once

#include "base/units.h"
#include "render/tree.h"

/* CSV and JSON hold the plain number. The examples show what text and HTML make of it. */
enum value_type {
	TYPE_TEXT, /* It may come from a trace, so every format sanitizes it. */
	/* These types are stored as integers. */
	TYPE_INTEGER,   /* 1234567, so that an ID or a sector can be pasted into a command */
	TYPE_COUNT,     /* 1,234,567 */
	TYPE_DURATION,  /* 35.1 ms, from nanoseconds */
	TYPE_TIME,      /* 1.250000, from nanoseconds since time zero */
	TYPE_BYTES,     /* 4 KiB */
	TYPE_SECTORS,   /* 4 KiB, from 8 */
	TYPE_BOOLEAN,   /* true or false in every format, from 1 or 0 */
	TYPE_TIMESTAMP, /* 2026-03-14T03:00:15.250000+01:00, from microseconds since 1970 */
	/* These types are stored as reals. */
	TYPE_REAL,             /* 1234.50 */
	TYPE_NUMBER,           /* 1.25 or 1,235 */
	TYPE_PER_SECOND,       /* 1.25 or 1,235 */
	TYPE_BYTES_PER_SECOND, /* 4 KiB/s */
	TYPE_SHARE,            /* 25%, from 0.25 */
};

static inline bool type_is_real(enum value_type type)
{
	return type >= TYPE_REAL;
}

/* These two convert between a type and the name of its unit in JSON and HTML, such as "ns". */
const char *type_unit(enum value_type type);
enum value_type type_of_unit(const char *unit);

struct label format_label(const char *format, ...) PRINTF_LIKE(1, 2);
/* Rounds a figure for reading. NAN or a negative figure is unknown, and shows as "-". */
struct label format_figure(enum value_type type, double value);
/* Gives the text of the figure at `path`, which lasts to the end of the statement. */
#define FIGURE(type, object, path) (format_figure(type, tree_number(object, path)).text)
