/* The kinds of text that hold events. A dialect is a function that is shown one line. */
#pragma once

#include "formats/composer.h"
#include "formats/import/text/scan.h"

enum line_verdict {
	LINE_FOREIGN,    /* nothing to do with this dialect */
	LINE_UNREADABLE, /* it looks like an event, but is not a whole one */
	LINE_IGNORED,    /* it shows that the text is a trace, but holds no block event */
	LINE_READ,
};

/* Each returns a verdict or a negative errno. The line has no blanks at either end. */
int blkparse_line(struct span line, struct composer *composer);
int ftrace_line(struct span line, struct composer *composer);
/* blkparse's line behind a terminal's ^C, grep's file name, a line number or a log's date. */
int prefixed_blkparse_line(struct span line, struct composer *composer);

/*
 * What follows the pid in blkparse's line, which ftrace's blk tracer prints too. The payload is
 * kept in `payload`.
 */
bool scan_blkparse_action(struct span rest, struct event *event, struct thread_name *name,
			  uint8_t payload[MAX_PAYLOAD_BYTES]);
/* What follows a tracepoint's name. */
bool scan_tracepoint_fields(struct span rest, const struct tracepoint *tracepoint,
			    struct tracepoint_hit *hit);
