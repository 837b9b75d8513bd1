/* Turns the listing's lines into text and writes it, on another thread if there is one. */
#include <stdlib.h>

#include "parse/listing/listing.h"

#define SLOTS 32
#define SLOT_LINES 512
#define SLOT_EXTRA_BYTES (16 * 1024)

struct queued_line {
	struct event event;
	struct listing_line line;
	/* The original shares a cache line with counts that every event changes. */
	struct snippet columns;
};

struct line_slot {
	size_t count;
	struct queued_line lines[SLOT_LINES];
	/* This holds copies of what may change before a line is written. */
	_Alignas(struct listing_program) char extra[SLOT_EXTRA_BYTES + UINT16_MAX +
						    2 * sizeof(struct listing_program)];
};

static void write_slot(void *arg, uint64_t job)
{
	struct line_writer *writer = arg;
	const struct line_slot *slot = &writer->slots[job % SLOTS];

	for (size_t i = 0, count = slot->count; i < count; i++)
		line_writer_print(writer, &slot->lines[i].line);
}

void line_writer_init(struct line_writer *writer, const struct line_formats *formats,
		      struct output *output, struct workers *workers)
{
	writer->output = output;
	standard_lines_init(&writer->standard);
	for (int action = 0; action < BLOCK_EVENT_KINDS; action++)
		if (action_letters(action, false))
			writer->formats[action] =
				formats_find(formats, action_letters(action, false));
	writer->filling = writer->slots = workers ? calloc(SLOTS, sizeof(*writer->slots)) : NULL;
	writer->jobs =
		(struct job_queue){ writer->slots ? workers : NULL, write_slot, writer, SLOTS };
}

void line_writer_free(struct line_writer *writer)
{
	jobs_stop(&writer->jobs);
	free(writer->slots);
}

static void send_slot(struct line_writer *writer)
{
	writer->filling->count = writer->count;
	writer->count = writer->extra_bytes = 0;
	writer->filling = &writer->slots[++writer->sent % SLOTS];
	jobs_submit(&writer->jobs);
	if (writer->sent >= SLOTS)
		jobs_await(&writer->jobs, writer->sent - SLOTS + 1);
}

void line_writer_sync(struct line_writer *writer)
{
	if (writer->count)
		send_slot(writer);
	jobs_await(&writer->jobs, writer->sent);
}

static const void *keep(struct line_writer *writer, const void *bytes, size_t length)
{
	const size_t alignment = _Alignof(struct listing_program);
	char *copy = writer->filling->extra + writer->extra_bytes;

	writer->extra_bytes += roundup(length, alignment);
	return memcpy(copy, bytes, length);
}

void line_writer_queue(struct line_writer *writer, const struct listing_line *line)
{
	struct queued_line *queued = &writer->filling->lines[writer->count++];

	queued->event = *line->event;
	queued->columns = *line->columns;
	queued->line = (struct listing_line){ &queued->event, line->program, &queued->columns,
					      line->time_ns, line->elapsed_ns };
	if (unlikely(line->program && !line->program->named))
		queued->line.program = keep(writer, line->program, sizeof(*line->program));
	if (line->event->payload_bytes)
		queued->event.payload =
			keep(writer, line->event->payload, line->event->payload_bytes);
	if (unlikely(writer->count == SLOT_LINES || writer->extra_bytes > SLOT_EXTRA_BYTES))
		send_slot(writer);
}
