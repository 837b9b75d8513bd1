/* perf trace's lines, timed in milliseconds: "0.310 fio/611 block:block_rq_issue(dev: 1, ...)". */
#include "formats/import/text/dialect.h"

#define SUBSYSTEM "block:"

/* When system calls are traced too, a column for their duration follows the time. */
static void skip_duration(struct span *head)
{
	struct span rest = *head;

	if (scan_text(&rest, "(") && scan_text(&rest, "):"))
		*head = rest;
}

/* perf leaves out "NAME/TID" if it traces one thread, and writes ":0/0" for an unknown name. */
static bool read_task(struct span head, struct tracepoint_hit *hit)
{
	struct span number;
	const char *slash;

	skip_duration(&head);
	trim_end(&head);
	if (scan_end(&head))
		return true;
	slash = memrchr(head.at, '/', span_length(head));
	number = (struct span){ slash ? slash + 1 : head.at, head.end };
	if (slash && *head.at != ':')
		hit->task = thread_name_of(head.at, slash - head.at);
	return scan_u32(&number, &hit->pid) && scan_end(&number);
}

static int read_loss(struct span line, struct text_parser *parser)
{
	uint64_t count;

	if (!scan_text(&line, "LOST") || !scan_u64(&line, &count) || !scan_text(&line, "events!"))
		return LINE_FOREIGN;
	return held_add_loss(&parser->held, count) ?: LINE_IGNORED;
}

int perf_trace_line(struct span line, struct text_parser *parser)
{
	const struct tracepoint *tracepoint;
	struct tracepoint_hit hit = { 0 };
	const char *name, *open;

	if (!scan_decimal(&line, NS_PER_MS, &hit.time_ns))
		return read_loss(line, parser);
	name = span_find(line, SUBSYSTEM);
	open = name ? memchr(name, '(', line.end - name) : NULL;
	if (!open)
		return LINE_FOREIGN;
	tracepoint = tracepoint_find(name + strlen(SUBSYSTEM), open - name - strlen(SUBSYSTEM));
	if (!tracepoint)
		return LINE_FOREIGN;
	if (line.end[-1] != ')' || !read_task((struct span){ line.at, name }, &hit) ||
	    !scan_tracepoint_fields((struct span){ open + 1, line.end - 1 }, tracepoint, &hit))
		return LINE_UNREADABLE;
	/* An event from before the first line has a time that wrapped, and this wraps it back. */
	hit.time_ns += HELD_TIME_BASE_NS;
	parser->limits =
		"is the output of perf trace, which does not show CPUs, or times finer than 1 us";
	return held_add(&parser->held, tracepoint, &hit) ?: LINE_READ;
}
