/*
 * A large file of per-CPU chunks, or of whole per-CPU files, cannot be sorted in memory. A first
 * pass cuts it into runs that are in time order, and joins runs that follow on into strands. The
 * strands are then merged as if each were a file.
 */
#include <stdlib.h>

#include "base/array.h"
#include "formats/order/order.h"
#include "formats/stream/pieces.h"

/* A smaller file fits in the sorter's backlog. */
#define MIN_FILE_BYTES (8 << 20)
#define MAX_STRANDS 2048
#define MAX_RUNS (1 << 18)

struct strand {
	struct pieces pieces;
	uint64_t last_ns;
	struct input input;
};

struct strands {
	struct source source;
	struct strand *list;
	size_t count, capacity;
	struct source **readers; /* one for each strand */
	struct source *merge;
	struct warnings unheard; /* the first pass has told of any damage, at its true offset */
};

struct survey {
	struct strands *strands;
	struct piece run; /* ends with the latest event, so that notes go with what follows them */
	uint64_t first_ns;
	struct event latest; /* its action is 0 before the first */
	uint64_t run_count, event_count, cpu_changes;
};

/* Gives -E2BIG for a file that is in too many pieces to be worth it. */
static int end_run(struct survey *survey)
{
	struct strands *strands = survey->strands;
	struct strand *strand = strands->list;
	size_t at = 0;

	while (at < strands->count && strand[at].last_ns > survey->first_ns)
		at++;
	if (at == MAX_STRANDS || ++survey->run_count > MAX_RUNS)
		return -E2BIG;
	if (array_reserve(strands->list, strands->capacity, at + 1))
		return -ENOMEM;
	strands->count = MAX(strands->count, at + 1);
	strand = &strands->list[at];
	strand->last_ns = survey->latest.time_ns;
	return pieces_add(&strand->pieces, survey->run);
}

static bool starts_run(const struct event *event, const struct event *latest)
{
	return event->time_ns < latest->time_ns &&
	       (event->cpu != latest->cpu || event->device != latest->device ||
		latest->time_ns - event->time_ns > JITTER_NS);
}

/* An event's payload is still in the stream's buffer, and is the end of its record. */
static uint64_t end_offset(const struct stream *stream, const struct event *event)
{
	return stream->produced_bytes - (stream->end - event->payload) + event->payload_bytes;
}

static int observe(struct survey *survey, const struct stream *stream, const struct event *event)
{
	if (!survey->latest.kind) {
		survey->first_ns = event->time_ns;
	} else if (starts_run(event, &survey->latest)) {
		int result = end_run(survey);

		if (result)
			return result;
		survey->run.start = survey->run.end;
		survey->first_ns = event->time_ns;
	}
	survey->run.end = end_offset(stream, event);
	survey->event_count++;
	survey->cpu_changes += event->cpu != survey->latest.cpu;
	survey->latest = *event;
	return 0;
}

/* Returns 1 if there are strands to merge, and 0 if the file is better read as it lies. */
static int survey_records(struct strands *strands, struct source *reader, const struct input *input,
			  struct error *error)
{
	struct survey survey = { .strands = strands };
	const struct event *events;
	int count, result = 0;

	while (!result && (count = reader->read(reader, &events, error))) {
		result = MIN(count, 0);
		for (int i = 0; i < count && !result; i++)
			if (event_starts_clock(&events[i]))
				result = observe(&survey, input->stream, &events[i]);
		if (!result && (waiting_is_stopped(input->waiting) ||
				(!survey.run_count &&
				 cpus_take_turns(survey.event_count, survey.cpu_changes))))
			return 0;
	}
	survey.run.end = input->stream->produced_bytes;
	result = result ?: end_run(&survey);
	return result == -E2BIG ? 0 : result ?: strands->count > 1;
}

static int open_reader(struct source **reader, struct input *input, const struct pieces *pieces,
		       struct error *error)
{
	input->stream = NULL;
	return pieces_open(&input->stream, input->file, pieces, input->buffer_bytes)
		       ?: blktrace_reader.open(reader, input, error);
}

static int find_strands(struct strands *strands, struct input *input, struct error *error)
{
	struct piece whole = { 0, input->file->status.st_size };
	struct warnings warnings = { 0 };
	struct source *reader = NULL;
	struct input pass = *input;
	int result;

	pass.warnings = &warnings;
	result = open_reader(&reader, &pass, &(struct pieces){ &whole, 1 }, error)
			 ?: survey_records(strands, reader, &pass, error);
	if (result > 0)
		warnings_move(input->warnings, &warnings);
	source_free(reader);
	input_free(&pass);
	input->first_io = pass.first_io;
	input->file->piece_bytes = 0;
	return result;
}

static int open_strands(struct strands *strands, const struct input *input, struct error *error)
{
	strands->readers = calloc(strands->count, sizeof(*strands->readers));
	if (!strands->readers)
		return -ENOMEM;
	for (size_t i = 0; i < strands->count; i++) {
		struct strand *strand = &strands->list[i];
		int result;

		strand->input = *input;
		strand->input.warnings = &strands->unheard;
		strand->input.buffer_bytes = input_buffer_share(strands->count);
		result = open_reader(&strands->readers[i], &strand->input, &strand->pieces, error);
		if (result)
			return result;
	}
	return merge_sources(&strands->merge, strands->readers, strands->count);
}

static int read_strands(struct source *source, const struct event **events, struct error *error)
{
	struct source *merge = container_of(source, struct strands, source)->merge;

	return merge->read(merge, events, error);
}

static void close_strands(struct source *source)
{
	struct strands *strands = container_of(source, struct strands, source);

	source_free(strands->merge);
	for (size_t i = 0; i < strands->count; i++) {
		source_free(strands->readers ? strands->readers[i] : NULL);
		input_free(&strands->list[i].input);
		free(strands->list[i].pieces.list);
	}
	free(strands->readers);
	free(strands->list);
	free(strands);
}

int merge_strands(struct source **source, struct input *input, struct error *error)
{
	struct strands *strands;
	int result;

	if (input->stream != &input->file->stream || !file_has_pieces(input->file) ||
	    input->file->status.st_size < MIN_FILE_BYTES)
		return 0;
	strands = calloc(1, sizeof(*strands));
	if (!strands)
		return -ENOMEM;
	strands->source = (struct source){ read_strands, close_strands };
	result = find_strands(strands, input, error);
	if (result > 0 && !(result = open_strands(strands, input, error))) {
		source_free(*source);
		*source = &strands->source;
	} else {
		close_strands(&strands->source);
	}
	return result;
}
