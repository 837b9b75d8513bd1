/* Finds a trace's files, opens a reader on each, and merges their events. */

#include <stdlib.h>

#include "formats/blktrace/decode.h"
#include "formats/import/import.h"
#include "formats/trace/private.h"

/* A trace shorter than this is not worth a thread. */
#define BATCHES_BEFORE_PREFETCH 16
#define MIN_FILES_SLOW_TO_MERGE 16

struct trace {
	struct trace_options options;
	struct found_files files;
	struct pipe_wait pipe_wait;
	struct input *inputs;    /* one for each file */
	struct source **sources; /* one for each file that has content */
	size_t source_count;
	struct source *merge;            /* NULL if there is exactly one source */
	struct attachments *attachments; /* of the first file; may be NULL */
	struct side_stream side;
	bool is_slow_to_read;
	uint64_t batches;
	struct prefetch *prefetch; /* may be NULL */
	struct warnings warnings;  /* the prefetch thread's, handed over at the end */
	struct device_names device_names;
};

/* A file of a set that no reader recognises sets `is_foreign`, and is searched for records. */
static int open_file(struct trace *trace, size_t index, bool *is_foreign, struct error *error)
{
	const struct trace_file *file = trace_file(trace, index);
	struct source **source = &trace->sources[trace->source_count];
	struct input *input = &trace->inputs[index];
	const struct reader *reader;
	int result;

	*input = (struct input){ .name = file->path ? file->path : STANDARD_INPUT_NAME,
				 .warnings = trace->options.prefetch ? &trace->warnings
								     : trace->options.warnings,
				 .pipe_wait = &trace->pipe_wait,
				 .workers = trace->options.workers,
				 .device_names = &trace->device_names,
				 .buffer_bytes = input_buffer_share(trace->files.count) };
	result = input_open(input, file->path, &reader, error);
	*is_foreign = result == -EMEDIUMTYPE && file->set;
	if (*is_foreign)
		reader = &blktrace_reader;
	else if (result || !reader)
		return result;
	if (reader == &blktrace_reader && !file->set)
		result = attachments_open(index ? NULL : &trace->attachments, input,
					  &trace->options, error);
	else
		result = 0;
	result = result ?: reader->open(source, input, error);
	if (result)
		return result;
	trace->source_count++;
	trace->is_slow_to_read |=
		reader != &blktrace_reader || trace->source_count >= MIN_FILES_SLOW_TO_MERGE;
	return file->set
		       ? 0
		       : repair_order(source, input, reader, trace->options.keep_duplicates, error);
}

static int open_files(struct trace *trace, struct error *error)
{
	size_t count = trace->files.count, foreign_count = 0;

	trace->inputs = calloc(count + 1, sizeof(*trace->inputs));
	trace->sources = calloc(count + 1, sizeof(*trace->sources));
	if (!trace->inputs || !trace->sources)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		bool is_foreign;
		int result = open_file(trace, i, &is_foreign, error);

		if (result)
			return result;
		foreign_count += is_foreign;
	}
	if (foreign_count && foreign_count == trace->source_count)
		return -EMEDIUMTYPE;
	error->message[0] = '\0';
	return trace->source_count == 1
		       ? 0
		       : merge_sources(&trace->merge, trace->sources, trace->source_count);
}

static struct source *block_source(const struct trace *trace)
{
	return trace->merge ?: trace->sources[0];
}

int trace_open(struct trace **opened, const struct trace_options *options, struct error *error)
{
	struct trace *trace = calloc(1, sizeof(*trace));
	int result;

	if (!trace)
		return -ENOMEM;
	trace->options = *options;
	trace->pipe_wait.stop = options->stop;
	result = find_files(&trace->files, options, error) ?: open_files(trace, error);
	if (!result && options->side_events && (trace_base_path(trace) || trace->attachments))
		result = side_stream_open(&trace->side, trace_base_path(trace), trace->attachments,
					  trace->inputs, block_source(trace), error);
	if (result)
		trace_free(trace);
	else
		*opened = trace;
	return result;
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	prefetch_free(trace->prefetch);
	side_stream_free(&trace->side);
	source_free(trace->merge);
	for (size_t i = 0; i < trace->source_count; i++)
		source_free(trace->sources[i]);
	for (size_t i = 0; trace->inputs && i < trace->files.count; i++)
		input_free(&trace->inputs[i]);
	attachments_free(trace->attachments);
	free(trace->sources);
	free(trace->inputs);
	found_files_free(&trace->files);
	map_free(&trace->device_names.by_name, NULL);
	free(trace);
}

static double share_read(const void *arg)
{
	const struct trace *trace = arg;
	uint64_t done_bytes = 0, total_bytes = 0;

	for (size_t i = 0; i < trace->files.count; i++) {
		const struct file_stream *file = trace->inputs[i].file;

		if (file->is_pipe)
			return -1;
		done_bytes += file_stream_progress(file);
		total_bytes += file->status.st_size;
	}
	return total_bytes ? MIN((double)done_bytes / total_bytes, 1) : -1;
}

/* Prefetching copies each event, so for a plain trace it pays only if a worker has time. */
static bool is_worth_prefetching(const struct trace *trace)
{
	return trace->options.prefetch && !trace_is_live(trace) &&
	       workers_count(trace->options.workers) >
		       (trace->is_slow_to_read ? 0 : trace->options.busy_workers);
}

static int read_batch(struct trace *trace, const struct event **events, struct error *error)
{
	struct source *source = trace->side.merged ?: block_source(trace);
	int result;

	if (trace->batches++ == BATCHES_BEFORE_PREFETCH && is_worth_prefetching(trace))
		trace->prefetch = prefetch_start(&(struct prefetch_options){
			trace->options.workers, source, share_read, trace });
	if (trace->prefetch)
		return prefetch_read(trace->prefetch, events, error);
	while ((result = source->read(source, events, error)) == -EAGAIN)
		pipe_wait_sleep(&trace->pipe_wait);
	return result;
}

static bool has_io(const struct trace *trace)
{
	for (size_t i = 0; i < trace->files.count; i++)
		if (trace->inputs[i].first_io.kind)
			return true;
	return false;
}

int trace_read(struct trace *trace, const struct event **events, struct error *error)
{
	int result = read_batch(trace, events, error);

	if (!result)
		warn_of_copies(trace->inputs, trace->files.count);
	if (!result && !has_io(trace))
		warn_of_other_traces(&trace->files, trace->options.warnings);
	if (result <= 0)
		warnings_move(trace->options.warnings, &trace->warnings);
	return result;
}

bool trace_has_side_stream(const struct trace *trace)
{
	return trace->side.merged;
}

bool trace_is_live(const struct trace *trace)
{
	for (size_t i = 0; i < trace->files.count; i++)
		if (trace->inputs[i].file->is_pipe)
			return true;
	return false;
}

double trace_progress(const struct trace *trace)
{
	return trace->prefetch ? prefetch_progress(trace->prefetch) : share_read(trace);
}

size_t trace_file_count(const struct trace *trace)
{
	return trace->files.count;
}

const struct trace_file *trace_file(const struct trace *trace, size_t index)
{
	return &trace->files.list[index].file;
}

const struct found_files *trace_found_files(const struct trace *trace)
{
	return &trace->files;
}

const char *trace_base_path(const struct trace *trace)
{
	return trace->files.list ? trace->files.list->capture : NULL;
}

const char *trace_attachment(const struct trace *trace, const char *suffix, const char **name)
{
	return trace->attachments ? attachments_find(trace->attachments, suffix, name) : NULL;
}

const char *trace_device_name(const struct trace *trace, uint32_t device)
{
	if (device && device <= MAX_NAMED_DEVICES && trace->device_names.names[device - 1][0])
		return trace->device_names.names[device - 1];
	for (size_t i = 0; i < trace->files.count && device; i++) {
		const char *set = trace_file(trace, i)->set, *name;

		if (!set || trace->inputs[i].first_device != device)
			continue;
		name = strrchr(set, '.') ? strrchr(set, '.') + 1 : set;
		if (is_device_name(name))
			return name;
	}
	return NULL;
}
