/* The numbers of a JSON document as people read them. One that is absent shows as "-". */
#pragma once

#include "analyze/stats/json.h"
#include "base/units.h"

/* `unit` is ns, bytes, sectors, bytes_per_second, per_second, count, share or number. */
struct label format_figure(const char *unit, double value);

/* The text of the figure at `path`. It lasts to the end of the statement. */
#define FIGURE(unit, object, path) (format_figure(unit, json_number_at(object, path)).text)

/* An id or a sector: without separators, to be pasted into a command. */
struct label format_plain(const json_t *object, const char *path);

/* Of an object in a diff's "figures": "+12%", "5.1x" or, for a share, "+12 points". */
struct label format_change(const json_t *figure);

/* A moment in the report: "03:00:15.123" where the wall clock is known, or else "1.234 s". */
struct label format_moment(const json_t *report, int64_t time_ns);
/* "2026-12-25 03:00:15 +0100", or empty where the wall clock is unknown. */
struct label format_date(const json_t *report, int64_t time_ns);
