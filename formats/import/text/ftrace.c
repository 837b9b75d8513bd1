/*
 * Tracepoints as ftrace, trace-cmd report and perf script print them:
 *
 *   fio-201  (  200) [000] d.h2.  23.225651: block_bio_queue: FIELDS
 *   fio-201  0d.h2. 5310us+: block_bio_queue: FIELDS
 *   fio  200/201 [000]  23.180082:  1 block:block_bio_queue: FIELDS
 *
 * A task's name can hold anything, so a line is read outwards from its time.
 */

#include "formats/import/text/dialect.h"

#define MAX_HEAD_BYTES 256
#define LATENCY_NAME_BYTES 8

static bool take_last(struct span *span, char letter)
{
	if (span->at == span->end || span->end[-1] != letter)
		return false;
	span->end--;
	return true;
}

static bool take_last_number(struct span *span, uint32_t *number)
{
	struct span digits = { span->end, span->end };

	while (digits.at > span->at && is_digit(digits.at[-1]))
		digits.at--;
	span->end = digits.at;
	return scan_u32(&digits, number);
}

static struct span take_last_word(struct span *span)
{
	struct span word;

	trim_end(span);
	for (word.end = span->end; span->end > span->at && !is_blank(span->end[-1]);)
		span->end--;
	word.at = span->end;
	return word;
}

static bool is_cpu_column(struct span word, uint32_t *cpu)
{
	return scan_text(&word, "[") && scan_u32(&word, cpu) && scan_text(&word, "]") &&
	       scan_end(&word);
}

static bool is_latency_column(struct span word, uint32_t *cpu)
{
	return scan_u32(&word, cpu) && span_length(word) >= 3 && strchr(".dDbX", *word.at);
}

/* Takes "[001]" and any flags, or "1d.h2." from trace-cmd report -l. perf can omit both. */
static void take_cpu(struct span *head, uint32_t *cpu)
{
	struct span rest = *head, word = take_last_word(&rest), before = rest;

	if (!is_cpu_column(word, cpu) && is_cpu_column(take_last_word(&before), cpu))
		*head = before;
	else if (is_cpu_column(word, cpu) || is_latency_column(word, cpu))
		*head = rest;
	else
		*cpu = 0;
	trim_end(head);
}

/* Android adds "(  200)", or "(-----)" when the thread group is not known. */
static void drop_thread_group(struct span *head)
{
	struct span rest = *head;

	if (!take_last(&rest, ')'))
		return;
	while (rest.end > rest.at && rest.end[-1] != '(')
		rest.end--;
	if (take_last(&rest, '('))
		*head = rest;
	trim_end(head);
}

static bool take_task(struct span head, struct tracepoint_hit *hit)
{
	struct span before;
	uint32_t group;

	take_cpu(&head, &hit->cpu);
	drop_thread_group(&head);
	if (hit->cpu >= CPU_LIMIT || !take_last_number(&head, &hit->pid))
		return false;
	before = head;
	if (take_last(&before, '/') && take_last_number(&before, &group))
		head = before;
	else
		take_last(&head, '-');
	trim_end(&head);
	/* perf has ":-1 -1" for a thread that has gone, and ":201" for a name it does not know. */
	if (span_is(head, ":-1"))
		hit->pid = 0;
	if (span_length(head) && *head.at != '<' && *head.at != ':' &&
	    span_length(head) < PROCESS_NAME_BYTES)
		hit->task = thread_name_of(head.at, span_length(head));
	return true;
}

/* The latency format has "5310us", then a blank or a mark for the delay until the next event. */
static bool read_latency_head(struct span head, struct tracepoint_hit *hit)
{
	struct span time;

	if (head.end > head.at && strchr("+!#*@$", head.end[-1]))
		head.end--;
	time = take_last_word(&head);
	if (!scan_decimal(&time, NS_PER_US, &hit->time_ns) || !span_is(time, "us") ||
	    !take_task(head, hit))
		return false;
	/* This format cuts names short, so a name that fills its column is not trusted. */
	if (hit->task.text[LATENCY_NAME_BYTES - 1])
		hit->task = (struct thread_name){ 0 };
	return true;
}

/* Tells whether `colon` ends the time, and what precedes that is a task and a CPU. */
static bool read_head(struct span line, const char *colon, struct tracepoint_hit *hit)
{
	struct span head = { line.at, colon }, time = take_last_word(&head);

	if (!is_digit(colon[-1]))
		return read_latency_head((struct span){ line.at, colon }, hit);
	return scan_time(&time, &hit->time_ns) && scan_end(&time) && take_task(head, hit);
}

static bool names_tracepoint(struct span line)
{
	const char *name = span_find(line, "block_");
	const char *colon = name ? memchr(name, ':', line.end - name) : NULL;

	/* In a command, as in "-e block:block_rq_issue,block:...", no device follows. */
	return colon && tracepoint_find(name, colon - name) &&
	       (colon + 1 == line.end || is_blank(colon[1]));
}

static int read_blk_tracer(struct span rest, const struct tracepoint_hit *hit,
			   struct batch_builder *builder)
{
	struct event event = { .time_ns = hit->time_ns, .pid = hit->pid, .cpu = hit->cpu };
	uint8_t payload[MAX_PAYLOAD_BYTES];
	struct thread_name name;

	if (!scan_device(&rest, &event.device) ||
	    !scan_blkparse_action(rest, &event, &name, payload))
		return LINE_UNREADABLE;
	return batch_add_blk_event(builder, &event, name) ?: LINE_READ;
}

static int read_body(struct span rest, struct tracepoint_hit *hit, struct batch_builder *builder)
{
	const struct tracepoint *tracepoint;
	struct span name = rest;
	uint64_t number = 0;

	if (scan_u64(&rest, &number) && scan_text(&rest, ","))
		return read_blk_tracer(name, hit, builder);
	if (scan_text(&rest, "PERF_RECORD_LOST ")) {
		number = 0;
		if (scan_text(&rest, "lost"))
			scan_u64(&rest, &number);
		batch_add_loss(builder, hit->cpu, number);
		return LINE_IGNORED;
	}
	name = scan_word(&rest);
	if (!take_last(&name, ':'))
		return LINE_FOREIGN;
	scan_text(&name, "block:");
	tracepoint = tracepoint_find(name.at, span_length(name));
	if (!tracepoint)
		return LINE_OTHER_EVENT;
	if (!scan_tracepoint_fields(rest, tracepoint, hit))
		return LINE_UNREADABLE;
	return batch_add_hit(builder, tracepoint, hit) ?: LINE_READ;
}

/* ftrace writes "CPU:1 [LOST 12 EVENTS]", and trace-cmd writes "CPU:1 [12 EVENTS DROPPED]". */
static bool read_loss(struct span line, struct batch_builder *builder)
{
	uint64_t count = 0;
	uint32_t cpu;

	if (!scan_text(&line, "CPU:") || !scan_u32(&line, &cpu) || cpu >= CPU_LIMIT ||
	    !scan_text(&line, "["))
		return false;
	scan_text(&line, "LOST");
	scan_u64(&line, &count);
	if (!scan_text(&line, "EVENTS"))
		return false;
	batch_add_loss(builder, cpu, count);
	return true;
}

/* A `trace` file that has wrapped counts what it overwrote, and marks where each CPU begins. */
static int read_comment(struct span line, struct batch_builder *builder)
{
	uint64_t kept, written;
	uint32_t cpu;

	while (scan_text(&line, "#"))
		;
	if (scan_text(&line, "tracer:"))
		return LINE_IGNORED;
	if (scan_text(&line, "entries-in-buffer/entries-written:") ||
	    scan_text(&line, "latency: 0 us, #")) {
		if (scan_u64(&line, &kept) && scan_text(&line, "/") && scan_u64(&line, &written) &&
		    written > kept)
			batch_add_loss(builder, 0, written - kept);
	} else if (scan_text(&line, "CPU") && scan_u32(&line, &cpu) && cpu < CPU_LIMIT &&
		   scan_text(&line, "buffer started")) {
		batch_add_loss(builder, cpu, 0);
	}
	return LINE_FOREIGN;
}

/* A dump to the kernel's log, as after an oops, has the log's own time before each line. */
static void skip_log_time(struct span *line)
{
	struct span rest = *line;
	uint64_t time_ns;

	if (scan_text(&rest, "[") && scan_time(&rest, &time_ns) && scan_text(&rest, "]") &&
	    !scan_end(&rest))
		*line = rest;
}

int ftrace_line(struct span line, struct text_parser *parser)
{
	struct batch_builder *builder = &parser->builder;
	int verdict = LINE_FOREIGN;

	skip_log_time(&line);
	if (*line.at == '#')
		return read_comment(line, builder);
	if (read_loss(line, builder))
		return LINE_IGNORED;
	for (const char *colon = line.at;
	     verdict == LINE_FOREIGN && (colon = memchr(colon, ':', line.end - colon)); colon++) {
		struct tracepoint_hit hit = { 0 };

		if (colon - line.at > MAX_HEAD_BYTES)
			break;
		if (colon > line.at && read_head(line, colon, &hit))
			verdict = read_body((struct span){ colon + 1, line.end }, &hit, builder);
	}
	return verdict == LINE_FOREIGN && names_tracepoint(line) ? LINE_UNREADABLE : verdict;
}
