/* Cuts text into lines, offers each to the dialects, and accounts for the lines that none reads. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/import/text/dialect.h"

#define QUOTED_BYTES 160
#define MAX_FOLDS 4
#define MAX_FOLDED_BYTES 256
#define DEFAULT_LAYOUT_ADVICE                                                                      \
	"text must be in its tool's default layout, so not from blkparse -f or -F"

static int (*const dialects[])(struct span line, struct text_parser *parser) = {
	blkparse_line, ftrace_line, perf_trace_line, request_table_line, prefixed_blkparse_line,
};

/* Counts the lines of one kind, and keeps the first as an example. */
struct line_count {
	uint64_t count;
	uint64_t first_number;
	const char *advice;
	char first[QUOTED_BYTES + 1];
};

/* A mail program may have folded an event, so an unread line is kept until the next ones are seen.
 */
struct unread_line {
	char text[MAX_FOLDED_BYTES];
	size_t length;
	uint64_t number;
	int verdict;
	const char *advice;
};

struct text_reader {
	struct source source;
	struct input *input;
	uint64_t line_number;
	bool is_in_long_line, follows_return, has_ended, has_finished, has_stepped_back;
	/* A systrace page has its events in one script, and its viewer in others. */
	bool is_in_script, script_has_events;
	bool is_trace; /* some line has shown that it is */
	uint64_t lines_read, other_events;
	struct line_count unreadable, foreign;
	struct unread_line unread[MAX_FOLDS];
	size_t unread_count;
	char tidied[MAX_LINE_BYTES], unquoted[MAX_LINE_BYTES];
	struct text_parser parser;
};

/* Returns the offset of the first LF or CR, or `length`. */
static size_t line_length(const uint8_t *bytes, size_t length)
{
	const uint8_t *end = memchr(bytes, '\n', length);

	length = end ? (size_t)(end - bytes) : length;
	end = memchr(bytes, '\r', length);
	return end ? (size_t)(end - bytes) : length;
}

static int offer(struct span line, struct text_parser *parser)
{
	int verdict = LINE_FOREIGN;

	for (size_t i = 0; i < ARRAY_SIZE(dialects) && verdict == LINE_FOREIGN; i++)
		verdict = dialects[i](line, parser);
	return verdict;
}

static int parse_line(struct span line, struct text_parser *parser)
{
	int verdict = offer(line, parser);

	for (const char *end = line.at;
	     verdict == LINE_UNREADABLE && (end = find_remark(line, end));) {
		int without = offer((struct span){ line.at, end }, parser);

		if (without == LINE_READ || without < 0)
			return without;
	}
	return verdict;
}

/* Titles, prompts and comments hold no events, and are not worth a word to the user. */
static bool may_hold_data(struct span line)
{
	if (strchr("#$", *line.at) || span_find(line, "blkparse") || span_find(line, "blktrace") ||
	    span_find(line, "cpus="))
		return false;
	while (line.at < line.end && !is_digit(*line.at))
		line.at++;
	return line.at < line.end;
}

static void count_oldest_unread(struct text_reader *reader)
{
	const struct unread_line *line = reader->unread;
	struct line_count *lines =
		line->verdict == LINE_UNREADABLE ? &reader->unreadable : &reader->foreign;

	if ((line->verdict == LINE_UNREADABLE ||
	     may_hold_data((struct span){ line->text, line->text + line->length })) &&
	    !lines->count++) {
		lines->first_number = line->number;
		lines->advice = line->advice;
		snprintf(lines->first, sizeof(lines->first), "%.*s", (int)line->length, line->text);
	}
	memmove(reader->unread, reader->unread + 1, --reader->unread_count * sizeof(*line));
}

static void count_unread(struct text_reader *reader)
{
	while (reader->unread_count)
		count_oldest_unread(reader);
}

/* Joins the last two unread lines, then three, and so on. Forgets them if they make an event. */
static int unfold(struct text_reader *reader)
{
	char joined[MAX_FOLDS * (MAX_FOLDED_BYTES + 1)], *end = joined + sizeof(joined),
							 *start = end;
	bool is_like_event = false;

	for (size_t i = reader->unread_count;
	     i-- > 0 && reader->unread[i].length < MAX_FOLDED_BYTES;) {
		const struct unread_line *line = &reader->unread[i];
		int verdict;

		*--start = ' ';
		start = memcpy(start - line->length, line->text, line->length);
		is_like_event |= line->verdict == LINE_UNREADABLE;
		if (!is_like_event || i + 1 == reader->unread_count)
			continue;
		verdict = parse_line((struct span){ start, end - 1 }, &reader->parser);
		if (verdict == LINE_READ || verdict < 0) {
			reader->unread_count = i;
			return verdict;
		}
	}
	return LINE_FOREIGN;
}

static int keep_unread(struct text_reader *reader, struct span line, int verdict)
{
	struct unread_line *unread;

	if (reader->unread_count == MAX_FOLDS)
		count_oldest_unread(reader);
	unread = &reader->unread[reader->unread_count++];
	*unread = (struct unread_line){ .length = MIN(span_length(line), MAX_FOLDED_BYTES),
					.number = reader->line_number,
					.verdict = verdict,
					.advice = reader->parser.advice };
	memcpy(unread->text, line.at, unread->length);
	return unfold(reader) ?: verdict;
}

/* Returns whether this text is part of a script that holds no events. */
static bool skip_script(struct text_reader *reader, struct span text)
{
	bool is_skipped = reader->is_in_script && !reader->script_has_events;

	while (text.at < text.end && (text.at = memchr(text.at, '<', span_length(text)))) {
		bool opens = scan_text(&text, "<script");

		if (opens || scan_text(&text, "</script")) {
			reader->is_in_script = opens;
			reader->script_has_events = false;
			is_skipped = true;
		} else {
			text.at++;
		}
	}
	return is_skipped;
}

static int take_line(struct text_reader *reader, struct span line)
{
	struct span unquoted;
	int verdict;

	unquoted = line = tidy_line(line, reader->tidied);
	if (unquote_line(&unquoted, reader->unquoted))
		line = unquoted;
	if (!span_length(line))
		return LINE_FOREIGN;
	reader->parser.advice = NULL;
	verdict = parse_line(line, &reader->parser);
	if (verdict == LINE_FOREIGN || verdict == LINE_UNREADABLE)
		verdict = skip_script(reader, line) ? LINE_FOREIGN
						    : keep_unread(reader, line, verdict);
	if (verdict >= LINE_IGNORED) {
		count_unread(reader);
		reader->is_trace = reader->script_has_events = true;
	}
	reader->lines_read += verdict == LINE_READ;
	reader->other_events += verdict == LINE_OTHER_EVENT;
	return verdict;
}

static void check_order(struct text_reader *reader, uint64_t previous_ns)
{
	uint64_t step_ns = previous_ns - MIN(previous_ns, reader->parser.builder.latest_ns);

	step_ns = MAX(step_ns, reader->parser.step_back_ns);
	if (step_ns <= NS_PER_MS || reader->has_stepped_back)
		return;
	reader->has_stepped_back = true;
	warnings_add(reader->input->warnings, "out-of-order",
		     "%s: time steps back by %s at line %" PRIu64
		     ", so later times are wrong; if another capture begins there, split the file",
		     reader->input->name, format_duration(MIN(step_ns, INT64_MAX)).text,
		     reader->line_number);
}

/* The last unread line is unreadable and has no line end, so it counts as cut and not as damaged.
 */
static void report_cut_line(struct text_reader *reader)
{
	const struct unread_line *line = &reader->unread[--reader->unread_count];

	warnings_add(reader->input->warnings, "truncated",
		     "%s: the last line, %" PRIu64
		     ", is cut short; everything before it was read: \"%.*s\"",
		     reader->input->name, line->number, (int)MIN(line->length, QUOTED_BYTES),
		     line->text);
}

static void skip_long_line(struct text_reader *reader, struct span part)
{
	if (!skip_script(reader, part) && !reader->is_in_long_line)
		warnings_add(reader->input->warnings, "damaged",
			     "%s: line %" PRIu64
			     " is longer than the limit of %d bytes, and was skipped",
			     reader->input->name, reader->line_number, MAX_LINE_BYTES);
	reader->is_in_long_line = true;
}

static int refuse_line(const struct input *input, const struct line_count *lines,
		       struct error *error)
{
	return error_set(error, EMEDIUMTYPE,
			 "%s is not a trace that can be read: %s; line %" PRIu64 " is \"%s\"",
			 input->name, lines->advice ?: DEFAULT_LAYOUT_ADVICE, lines->first_number,
			 lines->first);
}

/* Text from which no event was read must not pass for the trace of an idle device. */
static int explain_no_events(const struct text_reader *reader, struct error *error)
{
	const struct text_parser *parser = &reader->parser;
	const struct input *input = reader->input;

	if (!reader->is_trace)
		return error_set(error, EMEDIUMTYPE,
				 "%s is a web page with no ftrace text in it; give a page that "
				 "systrace wrote, or the output of atrace",
				 input->name);
	if (reader->unreadable.count)
		return refuse_line(input, &reader->unreadable, error);
	if (parser->has_summary && reader->foreign.count)
		return refuse_line(input, &reader->foreign, error);
	if (parser->summary_events)
		return error_set(
			error, EMEDIUMTYPE,
			"%s has blkparse's summary of %s events, but not the events in its default "
			"layout; run blkparse without -f, or give the .blktrace files",
			input->name, format_count(parser->summary_events).text);
	if (parser->builder.loss.kind)
		warnings_add(input->warnings, "event-loss",
			     "%s says that events were lost, and holds no others; record with a "
			     "larger buffer",
			     input->name);
	if (reader->other_events || reader->foreign.count)
		warnings_add(input->warnings, "passed-over",
			     "%s: none of its %s lines of data is a block event; record the "
			     "block:* tracepoints",
			     input->name,
			     format_count(reader->other_events + reader->foreign.count).text);
	return 0;
}

static void report_unread(const struct text_reader *reader)
{
	const struct line_count *unreadable = &reader->unreadable, *foreign = &reader->foreign;
	const struct input *input = reader->input;
	uint64_t missing = reader->parser.summary_events -
			   MIN(reader->parser.summary_events, reader->lines_read);

	if (unreadable->count)
		warnings_add(input->warnings, "damaged",
			     "%s: skipped %s line%s like an event but could not be read; the first "
			     "is line %" PRIu64 ": \"%s\"%s%s",
			     input->name, format_count(unreadable->count).text,
			     unreadable->count == 1 ? " that looked" : "s that each looked",
			     unreadable->first_number, unreadable->first,
			     unreadable->advice ? "; " : "", unreadable->advice ?: "");
	else if (missing && foreign->count >= missing)
		warnings_add(input->warnings, "damaged",
			     "%s: blkparse's summary counts %s more events than could be "
			     "read; " DEFAULT_LAYOUT_ADVICE "; line %" PRIu64 " is \"%s\"",
			     input->name, format_count(missing).text, foreign->first_number,
			     foreign->first);
}

static void report_limits(const struct text_reader *reader)
{
	const struct text_parser *parser = &reader->parser;
	const struct input *input = reader->input;

	if (parser->has_no_times)
		warnings_add(input->warnings, "no-times",
			     "%s has no times, so its requests were placed end to end: counts, "
			     "sizes and latency are right, but not when anything happened; run "
			     "iosnoop with -ts",
			     input->name);
	if (parser->limits)
		warnings_add(input->warnings, "input-limits", "%s %s", input->name, parser->limits);
	if (parser->held.late_count)
		warnings_add(input->warnings, "out-of-order",
			     "%s: %s events came more than %s events too late to be sorted, so "
			     "their times are wrong; sort the rows by their start",
			     input->name, format_count(parser->held.late_count).text,
			     format_count(MAX_HELD_HITS).text);
	if (parser->builder.duplicate_count)
		warnings_add(input->warnings, "duplicate-events",
			     "%s has %s events from both the blk tracer and the block tracepoints; "
			     "each was counted once",
			     input->name, format_count(parser->builder.duplicate_count).text);
}

static int finish(struct text_reader *reader, struct error *error)
{
	int result;

	reader->has_finished = true;
	count_unread(reader);
	batch_finish(&reader->parser.builder);
	result = reader->lines_read ? 0 : explain_no_events(reader, error);
	if (result)
		return result;
	input_report_wraps(reader->input, reader->parser.builder.wrapped_count);
	report_unread(reader);
	report_limits(reader);
	return 0;
}

/* Takes one line, or reads more towards it. */
static int advance(struct text_reader *reader, struct error *error)
{
	struct stream *stream = reader->input->stream;
	size_t buffered = MIN(stream_length(stream), MAX_LINE_BYTES + 1);
	size_t length = line_length(stream->at, buffered);
	struct span line = { (const char *)stream->at, (const char *)stream->at + length };
	uint64_t previous_ns = reader->parser.builder.latest_ns;
	bool is_terminated = length < buffered;
	int verdict = LINE_FOREIGN;

	if (length <= MAX_LINE_BYTES && !is_terminated && !stream->ended)
		return stream_need(stream, length + 1, error);
	stream->at += length;
	if (length > MAX_LINE_BYTES || reader->is_in_long_line)
		skip_long_line(reader, line);
	else if (is_terminated || !reader->input->pipe_wait->stop_by_ns)
		verdict = take_line(reader, line);
	check_order(reader, previous_ns);
	if (is_terminated) {
		reader->line_number += !(reader->follows_return && !length && *stream->at == '\n');
		reader->follows_return = *stream->at++ == '\r';
		reader->is_in_long_line = false;
	} else if (length <= MAX_LINE_BYTES) {
		reader->has_ended = true;
		if (verdict == LINE_UNREADABLE)
			report_cut_line(reader);
	}
	return MIN(verdict, 0);
}

static int read_events(struct source *source, const struct event **events, struct error *error)
{
	struct text_reader *reader = container_of(source, struct text_reader, source);
	struct batch_builder *builder = &reader->parser.builder;
	struct held_hits *held = &reader->parser.held;
	int result = 0;

	batch_start(builder);
	while (!result && !reader->has_finished && batch_has_room(builder)) {
		if (held->heap.count > (reader->has_ended ? 0 : MAX_HELD_HITS))
			result = held_release(held, builder);
		else
			result = reader->has_ended ? finish(reader, error) : advance(reader, error);
	}
	if (result && (result != -EAGAIN || !builder->count))
		return result;
	input_note_batch(reader->input, builder->events, builder->count);
	*events = builder->events;
	return builder->count;
}

static void free_reader(struct source *source)
{
	struct text_reader *reader = container_of(source, struct text_reader, source);

	batch_builder_free(&reader->parser.builder);
	held_free(&reader->parser.held);
	free(reader);
}

static int open_reader(struct source **source, struct input *input, struct error *error)
{
	struct text_reader *reader = calloc(1, sizeof(*reader));

	(void)error;
	if (!reader)
		return -ENOMEM;
	reader->source = (struct source){ read_events, free_reader };
	reader->input = input;
	reader->line_number = 1;
	reader->parser.device_names = input->device_names;
	*source = &reader->source;
	return 0;
}

/* Returns whether some line shows that these bytes are a trace, and else the unreadable lines. */
static bool probe(const uint8_t *bytes, size_t length, struct line_count *unreadable)
{
	struct text_reader *reader;
	struct source *source;
	bool is_trace;

	*unreadable = (struct line_count){ 0 };
	if (open_reader(&source, &(struct input){ 0 }, NULL))
		return false;
	reader = container_of(source, struct text_reader, source);
	for (size_t at = 0; at < length && !reader->is_trace; at++) {
		size_t size = line_length(bytes + at, MIN(length - at, MAX_LINE_BYTES));

		batch_start(&reader->parser.builder);
		take_line(reader, (struct span){ (const char *)bytes + at,
						 (const char *)bytes + at + size });
		at += size;
		reader->line_number += at < length && bytes[at] == '\n';
	}
	count_unread(reader);
	*unreadable = reader->unreadable;
	is_trace = reader->is_trace;
	free_reader(source);
	return is_trace;
}

/* A systrace page has megabytes of script before its events, which is more than can be probed. */
static bool may_be_systrace(const uint8_t *bytes, size_t length)
{
	struct span text = { (const char *)bytes, (const char *)bytes + length };

	if (length < MAX_PROBE_BYTES || !span_find(text, "<script"))
		return false;
	text.end = text.at + MAX_LINE_BYTES;
	return span_find(text, "<html") || span_find(text, "<!DOCTYPE");
}

static bool recognises(const uint8_t *bytes, size_t length)
{
	struct line_count unreadable;

	return may_be_systrace(bytes, length) || probe(bytes, length, &unreadable);
}

static int explain(const struct input *input, struct error *error)
{
	struct line_count unreadable;

	probe(input->stream->at, stream_length(input->stream), &unreadable);
	return unreadable.count ? refuse_line(input, &unreadable, error) : 0;
}

const struct reader text_reader = { recognises, open_reader, explain };
