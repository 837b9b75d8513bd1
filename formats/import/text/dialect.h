/* The kinds of text that hold events. A dialect is a function that parses one line. */
#pragma once

#include "formats/import/batch_builder.h"
#include "formats/import/text/scan.h"

enum line_verdict {
	LINE_FOREIGN,    /* nothing to do with this dialect */
	LINE_UNREADABLE, /* it looks like an event, but is not a whole one */
	LINE_IGNORED,    /* it shows that the text is a trace, but holds no block event */
	LINE_READ,
};

/* Each returns a verdict or a negative errno. The line has no blanks at either end. */
int blkparse_line(struct span line, struct batch_builder *builder);
int ftrace_line(struct span line, struct batch_builder *builder);
/* Reads blkparse's line behind a terminal's ^C, grep's file name, a line number or a log's date. */
int prefixed_blkparse_line(struct span line, struct batch_builder *builder);

/*
 * Reads what follows the pid in blkparse's line, which ftrace's blk tracer prints too. The payload
 * is kept in `payload`.
 */
bool scan_blkparse_action(struct span rest, struct event *event, struct thread_name *name,
			  uint8_t payload[MAX_PAYLOAD_BYTES]);
/* Reads what follows a tracepoint's name. */
bool scan_tracepoint_fields(struct span rest, const struct tracepoint *tracepoint,
			    struct tracepoint_hit *hit);

#define MAX_LINE_BYTES 8192

/*
 * Undoes what terminals, mail and web pages do to a line. The result has no blanks at either end,
 * and points into `line` or `copy`.
 */
struct span tidy_line(struct span line, char copy[MAX_LINE_BYTES]);
/* Cuts off the last remark such as "<--- slow" or "# here", and returns whether there was one. */
bool drop_remark(struct span *line);
