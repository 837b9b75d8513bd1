/*
 * A large file of per-CPU chunks, or of concatenated per-CPU files, cannot be sorted in memory. A
 * first pass cuts it into runs that are in time order, and links runs that do not overlap in time
 * into chains. The chains are then merged as if each were a file.
 */
#include <stdlib.h>

#include "base/array.h"
#include "formats/blktrace/decode.h"
#include "formats/import/repair/private.h"

/* A smaller file fits in the sorter's backlog. */
#define MIN_FILE_BYTES (8 << 20)
#define MAX_CHAINS 2048
#define MAX_RUNS (1 << 18)

struct chain {
	struct file_ranges ranges;
	uint64_t last_ns;
	struct input input;
};

struct chains {
	struct source source;
	struct chain *list;
	size_t count, capacity;
	struct source **readers; /* one for each chain */
	struct source *merge;
	struct warnings ignored; /* the first pass has warned of any damage, at its true offset */
};

struct first_pass {
	struct chains *chains;
	/* The run ends with the latest event, so that notes go with what follows them. */
	struct file_range run;
	uint64_t first_ns;
	struct event latest; /* its kind is 0 before the first */
	uint64_t run_count, event_count, cpu_changes;
};

/* Returns -E2BIG if the file has too many runs for a merge to pay. */
static int end_run(struct first_pass *pass)
{
	struct chains *chains = pass->chains;
	struct chain *chain = chains->list;
	size_t at = 0;

	while (at < chains->count && chain[at].last_ns > pass->first_ns)
		at++;
	if (at == MAX_CHAINS || ++pass->run_count > MAX_RUNS)
		return -E2BIG;
	if (array_reserve(chains->list, chains->capacity, at + 1))
		return -ENOMEM;
	chains->count = MAX(chains->count, at + 1);
	chain = &chains->list[at];
	chain->last_ns = pass->latest.time_ns;
	return file_ranges_add(&chain->ranges, pass->run);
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

static int observe(struct first_pass *pass, const struct stream *stream, const struct event *event)
{
	if (!pass->latest.kind) {
		pass->first_ns = event->time_ns;
	} else if (starts_run(event, &pass->latest)) {
		int result = end_run(pass);

		if (result)
			return result;
		pass->run.start = pass->run.end;
		pass->first_ns = event->time_ns;
	}
	pass->run.end = end_offset(stream, event);
	pass->event_count++;
	pass->cpu_changes += event->cpu != pass->latest.cpu;
	pass->latest = *event;
	return 0;
}

/* Returns 1 if there are chains to merge, and 0 if the file is better read from start to end. */
static int scan_records(struct chains *chains, struct source *reader, const struct input *input,
			struct error *error)
{
	struct first_pass pass = { .chains = chains };
	const struct event *events;
	int count, result = 0;

	while (!result && (count = reader->read(reader, &events, error))) {
		result = MIN(count, 0);
		for (int i = 0; i < count && !result; i++)
			if (event_starts_clock(&events[i]))
				result = observe(&pass, input->stream, &events[i]);
		if (!result &&
		    (pipe_wait_is_stopped(input->pipe_wait) ||
		     (!pass.run_count && cpus_interleave(pass.event_count, pass.cpu_changes))))
			return 0;
	}
	pass.run.end = input->stream->produced_bytes;
	result = result ?: end_run(&pass);
	return result == -E2BIG ? 0 : result ?: chains->count > 1;
}

static int open_reader(struct source **reader, struct input *input,
		       const struct file_ranges *ranges, struct error *error)
{
	input->stream = NULL;
	return file_ranges_open(&input->stream, input->file, ranges, input->buffer_bytes)
		       ?: blktrace_reader.open(reader, input, error);
}

static int find_chains(struct chains *chains, struct input *input, struct error *error)
{
	struct file_range whole = { 0, input->file->status.st_size };
	struct warnings warnings = { 0 };
	struct source *reader = NULL;
	struct input pass = *input;
	int result;

	pass.warnings = &warnings;
	result = open_reader(&reader, &pass, &(struct file_ranges){ &whole, 1 }, error)
			 ?: scan_records(chains, reader, &pass, error);
	if (result > 0)
		warnings_move(input->warnings, &warnings);
	source_free(reader);
	input_free(&pass);
	input->first_io = pass.first_io;
	input->file->range_bytes = 0;
	return result;
}

static int open_chains(struct chains *chains, const struct input *input, struct error *error)
{
	chains->readers = calloc(chains->count, sizeof(*chains->readers));
	if (!chains->readers)
		return -ENOMEM;
	for (size_t i = 0; i < chains->count; i++) {
		struct chain *chain = &chains->list[i];
		int result;

		chain->input = *input;
		chain->input.warnings = &chains->ignored;
		chain->input.buffer_bytes = input_buffer_share(chains->count);
		result = open_reader(&chains->readers[i], &chain->input, &chain->ranges, error);
		if (result)
			return result;
	}
	return merge_sources(&chains->merge, chains->readers, chains->count);
}

static int read_chains(struct source *source, const struct event **events, struct error *error)
{
	struct source *merge = container_of(source, struct chains, source)->merge;

	return merge->read(merge, events, error);
}

static void free_chains(struct source *source)
{
	struct chains *chains = container_of(source, struct chains, source);

	source_free(chains->merge);
	for (size_t i = 0; i < chains->count; i++) {
		source_free(chains->readers ? chains->readers[i] : NULL);
		input_free(&chains->list[i].input);
		free(chains->list[i].ranges.list);
	}
	free(chains->readers);
	free(chains->list);
	free(chains);
}

int merge_sorted_runs(struct source **source, struct input *input, struct error *error)
{
	struct chains *chains;
	int result;

	if (input->stream != &input->file->stream || !file_is_seekable(input->file) ||
	    input->file->status.st_size < MIN_FILE_BYTES)
		return 0;
	chains = calloc(1, sizeof(*chains));
	if (!chains)
		return -ENOMEM;
	chains->source = (struct source){ read_chains, free_chains };
	result = find_chains(chains, input, error);
	if (result > 0 && !(result = open_chains(chains, input, error))) {
		source_free(*source);
		*source = &chains->source;
	} else {
		free_chains(&chains->source);
	}
	return result;
}
