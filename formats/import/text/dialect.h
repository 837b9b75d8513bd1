/* The kinds of text that hold events. A dialect is a function that parses one line. */
#pragma once

#include "base/heap.h"
#include "base/pool.h"
#include "formats/import/batch_builder.h"
#include "formats/import/text/scan.h"

#define MAX_LINE_BYTES 8192
#define MAX_TABLE_COLUMNS 16

enum line_verdict {
	LINE_FOREIGN,     /* nothing to do with this dialect */
	LINE_UNREADABLE,  /* it looks like an event, but is not a whole one */
	LINE_IGNORED,     /* it shows that the text is a trace, but holds no event */
	LINE_OTHER_EVENT, /* it is an event, but not of the block layer */
	LINE_READ,
};

/* Holds the events of a dialect whose lines are not in time order, and yields them sorted. */
struct held_hits {
	struct heap heap;
	struct pool pool;
	uint64_t arrivals;
	uint64_t newest_ns;
	uint64_t late_count; /* how many came after a later one had been released */
	bool is_wall_clock;  /* the times count from 1970 */
};

/* The columns of a table with a row for each request. */
struct request_table {
	const struct table_layout *layout; /* NULL until a header or row is seen */
	const struct table_column *columns[MAX_TABLE_COLUMNS]; /* NULL for one that is not used */
	size_t column_count;
	char separator;  /* ' ' stands for any run of blanks */
	bool is_new_run; /* a header has come since the last row */
};

/* All that the dialects keep from one line to the next. A zeroed parser is ready for use. */
struct text_parser {
	struct batch_builder builder;
	struct held_hits held;
	struct request_table table;
	struct device_names *device_names; /* may be NULL */
	const char *limits;                /* what this dialect cannot show, or NULL */
	const char *advice;                /* why the latest line is unreadable, or NULL */
	bool has_no_times;
	bool has_summary;        /* blkparse's */
	uint64_t summary_events; /* how many events that summary counts */
	uint64_t step_back_ns;   /* set at a row that begins an earlier capture */
};

/* Each returns a verdict or a negative errno. The line has no blanks at either end. */
int blkparse_line(struct span line, struct text_parser *parser);
int ftrace_line(struct span line, struct text_parser *parser);
int perf_trace_line(struct span line, struct text_parser *parser);
int request_table_line(struct span line, struct text_parser *parser);
/* Reads blkparse's line behind a terminal's ^C, grep's file name, a line number or a log's date. */
int prefixed_blkparse_line(struct span line, struct text_parser *parser);

/*
 * Reads what follows the pid in blkparse's line, which ftrace's blk tracer prints too. The payload
 * is kept in `payload`.
 */
bool scan_blkparse_action(struct span rest, struct event *event, struct thread_name *name,
			  uint8_t payload[MAX_PAYLOAD_BYTES]);
/* Reads what follows a tracepoint's name, as the kernel prints it or as named fields. */
bool scan_tracepoint_fields(struct span rest, const struct tracepoint *tracepoint,
			    struct tracepoint_hit *hit);

/* Tools count from their first line, and later lines may be earlier. This keeps times positive. */
#define HELD_TIME_BASE_NS (86400 * NS_PER_S)
#define MAX_HELD_HITS (1 << 19)

int held_add(struct held_hits *held, const struct tracepoint *tracepoint,
	     const struct tracepoint_hit *hit);
/* Notes that `count` events were lost after the newest one so far. */
int held_add_loss(struct held_hits *held, uint64_t count);
/* Moves the earliest event to the batch. There must be one. */
int held_release(struct held_hits *held, struct batch_builder *builder);
void held_free(struct held_hits *held);

/*
 * Undoes what terminals, mail and web pages do to a line. The result has no blanks at either end,
 * and points into `line` or `copy`.
 */
struct span tidy_line(struct span line, char copy[MAX_LINE_BYTES]);
/* A spreadsheet puts quotes around a line that has a comma. Removes them, if there are any. */
bool unquote_line(struct span *line, char copy[MAX_LINE_BYTES]);
/* Returns the next place after `from` at which a remark on the event may begin, or NULL. */
const char *find_remark(struct span line, const char *from);
