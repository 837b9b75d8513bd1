/* Cuts text into lines, and offers each to the dialects. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "formats/import/text/dialect.h"

#define QUOTED_BYTES 160
#define MAX_FOLDED_BYTES 512

static int (*const dialects[])(struct span line, struct batch_builder *builder) = {
	blkparse_line,
	ftrace_line,
	prefixed_blkparse_line,
};

struct text_reader {
	struct source source;
	struct input *input;
	uint64_t line_number;
	bool is_in_long_line, follows_return, has_ended, has_stepped_back;
	uint64_t lines_unreadable;
	uint64_t first_unreadable_number;
	char first_unreadable[QUOTED_BYTES + 1];
	char tidied[MAX_LINE_BYTES];
	/* The line before, if it could not be read: a mail may have folded it. */
	char folded[MAX_FOLDED_BYTES];
	size_t folded_bytes;
	struct batch_builder builder;
};

/* Returns the offset of the first LF or CR, or `length`. */
static size_t line_length(const uint8_t *bytes, size_t length)
{
	const uint8_t *end = memchr(bytes, '\n', length);

	length = end ? (size_t)(end - bytes) : length;
	end = memchr(bytes, '\r', length);
	return end ? (size_t)(end - bytes) : length;
}

static int offer(struct span line, struct batch_builder *builder)
{
	int verdict = LINE_FOREIGN;

	for (size_t i = 0; i < ARRAY_SIZE(dialects) && verdict == LINE_FOREIGN && span_length(line);
	     i++)
		verdict = dialects[i](line, builder);
	return verdict;
}

static int judge(struct span line, struct batch_builder *builder)
{
	int verdict = offer(line, builder);

	if (verdict == LINE_UNREADABLE && drop_remark(&line) && offer(line, builder) == LINE_READ)
		return LINE_READ;
	return verdict;
}

static void check_order(struct text_reader *reader, uint64_t previous_ns)
{
	uint64_t time_ns = reader->builder.latest_ns;

	if (time_ns >= previous_ns || previous_ns - time_ns <= NS_PER_MS ||
	    reader->has_stepped_back)
		return;
	reader->has_stepped_back = true;
	warnings_add(reader->input->warnings, "out-of-order",
		     "%s: time steps back by %s at line %" PRIu64
		     ", so later times are wrong; if another capture begins there, split the file",
		     reader->input->name,
		     format_duration(MIN(previous_ns - time_ns, INT64_MAX)).text,
		     reader->line_number);
}

static void note_unreadable(struct text_reader *reader, struct span line, bool is_terminated)
{
	int quoted = MIN(span_length(line), QUOTED_BYTES);

	if (!is_terminated) {
		warnings_add(reader->input->warnings, "truncated",
			     "%s: the last line, %" PRIu64
			     ", is cut short; everything before it was read: \"%.*s\"",
			     reader->input->name, reader->line_number, quoted, line.at);
	} else if (!reader->lines_unreadable++) {
		reader->first_unreadable_number = reader->line_number;
		snprintf(reader->first_unreadable, sizeof(reader->first_unreadable), "%.*s", quoted,
			 line.at);
	}
}

/* Returns whether it fitted. */
static bool add_to_folded(struct text_reader *reader, struct span line)
{
	if (reader->folded_bytes + span_length(line) >= sizeof(reader->folded)) {
		reader->folded_bytes = 0;
		return false;
	}
	memcpy(reader->folded + reader->folded_bytes, line.at, span_length(line));
	reader->folded_bytes += span_length(line);
	reader->folded[reader->folded_bytes++] = ' ';
	return true;
}

/* Tries a line that means nothing by itself as the rest of the unreadable one before it. */
static int unfold(struct text_reader *reader, struct span rest)
{
	struct span whole = { reader->folded, reader->folded };
	int verdict;

	if (!reader->folded_bytes || !span_length(rest) || !add_to_folded(reader, rest))
		return LINE_FOREIGN;
	whole.end += reader->folded_bytes - 1;
	verdict = judge(whole, &reader->builder);
	reader->lines_unreadable -= verdict == LINE_READ;
	return verdict == LINE_UNREADABLE ? LINE_FOREIGN : verdict;
}

static int take_line(struct text_reader *reader, size_t length, bool is_terminated)
{
	const char *text = (const char *)reader->input->stream->at;
	struct span line = tidy_line((struct span){ text, text + length }, reader->tidied);
	uint64_t previous_ns = reader->builder.latest_ns;
	int verdict = judge(line, &reader->builder);

	if (verdict == LINE_FOREIGN)
		verdict = unfold(reader, line);
	if (verdict != LINE_FOREIGN)
		reader->folded_bytes = 0;
	if (verdict == LINE_UNREADABLE) {
		note_unreadable(reader, line, is_terminated);
		add_to_folded(reader, line);
	}
	check_order(reader, previous_ns);
	return MIN(verdict, 0);
}

static void skip_long_line(struct text_reader *reader)
{
	if (!reader->is_in_long_line)
		warnings_add(reader->input->warnings, "damaged",
			     "%s: line %" PRIu64
			     " is longer than the limit of %d bytes, and was skipped",
			     reader->input->name, reader->line_number, MAX_LINE_BYTES);
	reader->is_in_long_line = true;
}

static void finish(struct text_reader *reader)
{
	reader->has_ended = true;
	batch_finish(&reader->builder);
	input_report_wraps(reader->input, reader->builder.wrapped_count);
	if (reader->lines_unreadable)
		warnings_add(reader->input->warnings, "damaged",
			     "%s: skipped %s line%s like an event but could not be read; the first "
			     "is line %" PRIu64 ": \"%s\"",
			     reader->input->name, format_count(reader->lines_unreadable).text,
			     reader->lines_unreadable == 1 ? " that looked" : "s that each looked",
			     reader->first_unreadable_number, reader->first_unreadable);
}

/* Takes one line, or reads more towards it. */
static int advance(struct text_reader *reader, struct error *error)
{
	struct stream *stream = reader->input->stream;
	size_t buffered = MIN(stream_length(stream), MAX_LINE_BYTES + 1);
	size_t length = line_length(stream->at, buffered);
	bool is_terminated = length < buffered;
	int result = 0;

	if (length > MAX_LINE_BYTES) {
		skip_long_line(reader);
		stream->at += length;
		return 0;
	}
	if (!is_terminated && !stream->ended)
		return stream_need(stream, length + 1, error);
	if (!reader->is_in_long_line && (is_terminated || !reader->input->pipe_wait->stop_by_ns))
		result = take_line(reader, length, is_terminated);
	stream->at += length;
	if (!is_terminated) {
		finish(reader);
		return result;
	}
	reader->line_number += !(reader->follows_return && !length && *stream->at == '\n');
	reader->follows_return = *stream->at++ == '\r';
	reader->is_in_long_line = false;
	return result;
}

static int read_events(struct source *source, const struct event **events, struct error *error)
{
	struct text_reader *reader = container_of(source, struct text_reader, source);
	struct batch_builder *builder = &reader->builder;
	int result = 0;

	batch_start(builder);
	while (!result && !reader->has_ended && batch_has_room(builder))
		result = advance(reader, error);
	if (result && (result != -EAGAIN || !builder->count))
		return result;
	input_note_batch(reader->input, builder->events, builder->count);
	*events = builder->events;
	return builder->count;
}

static void free_reader(struct source *source)
{
	struct text_reader *reader = container_of(source, struct text_reader, source);

	batch_builder_free(&reader->builder);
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
	*source = &reader->source;
	return 0;
}

/* Returns the best verdict on any line, and the first line that earned it. */
static int survey(const uint8_t *bytes, size_t length, struct span *example, size_t *number)
{
	struct batch_builder *builder = calloc(1, sizeof(*builder));
	int best = LINE_FOREIGN;
	char copy[MAX_LINE_BYTES];

	for (size_t at = 0, line_number = 1; builder && at < length && best < LINE_IGNORED; at++) {
		size_t size = line_length(bytes + at, MIN(length - at, MAX_LINE_BYTES));
		struct span line = { (const char *)bytes + at, (const char *)bytes + at + size };
		int verdict;

		batch_start(builder);
		verdict = judge(tidy_line(line, copy), builder);
		if (verdict > best) {
			best = verdict;
			*example = line;
			*number = line_number;
		}
		at += size;
		line_number += at < length && bytes[at] == '\n';
	}
	if (builder)
		batch_builder_free(builder);
	free(builder);
	return best;
}

static bool recognises(const uint8_t *bytes, size_t length)
{
	struct span example;
	size_t number;

	return survey(bytes, length, &example, &number) >= LINE_IGNORED;
}

static int explain(const struct input *input, struct error *error)
{
	struct span line;
	size_t number;

	if (survey(input->stream->at, stream_length(input->stream), &line, &number) !=
	    LINE_UNREADABLE)
		return 0;
	scan_blanks(&line);
	return error_set(error, EMEDIUMTYPE,
			 "%s is not a trace that can be read: text must be in the default format "
			 "of blkparse, ftrace, trace-cmd report or perf script, but line %zu is "
			 "\"%.*s\"",
			 input->name, number, (int)MIN(span_length(line), QUOTED_BYTES), line.at);
}

const struct reader text_reader = { recognises, open_reader, explain };
