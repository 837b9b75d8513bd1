/* Takes the attachments out of what `iocap -o -` wrote, and keeps them in files with no name. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "formats/blktrace/attachment.h"
#include "formats/blktrace/decode.h"
#include "formats/context/layout.h"
#include "formats/events/codec.h"
#include "formats/trace/private.h"

#define BUFFER_BYTES (64 * 1024)
/* A pipe is held in memory, because a temporary file could lie on the disk that is being traced. */
#define MAX_READ_AHEAD_BYTES (256 << 20)
/* In a pipe, one side stream holds the events of all CPUs. */
#define STREAM_SUFFIX SIDE_STREAM_SUFFIX ".0"
/* After Ctrl-C, iocap removes its tracepoints before it sends the final meta file. */
#define FINAL_META_GRACE_NS (5 * NS_PER_S)

struct attached_file {
	char suffix[MAX_ATTACHMENT_SUFFIX_BYTES];
	char path[32]; /* in /proc/self/fd */
	char *name;    /* as messages call it */
	enum attachment_kind kind;
	int fd;
	uint64_t bytes;
	bool is_cut; /* a part was missing or could not be stored, so later ones are dropped */
};

struct attachments {
	const char *input_name;
	struct warnings *warnings;
	struct pipe_wait *pipe_wait;
	bool is_pipe;
	bool is_streaming; /* events are handed on before the side files are whole */
	bool has_ended;
	uint64_t stored_bytes;
	uint8_t *meta; /* the parts of its next version */
	size_t meta_bytes, meta_capacity;
	unsigned meta_versions;
	size_t count;
	struct attached_file files[CONTEXT_FILE_COUNT + 1];
};

/* A filter passes on all that is no attachment, damage included. */
struct attachment_filter {
	struct stream stream;
	struct stream *inner;
	struct record_layout layout;
	uint8_t magic[MAGIC_BYTES];
	size_t passing_bytes;            /* of the current record, still to be passed on */
	struct attachments *attachments; /* NULL to drop them */
};

static int create_nameless_file(const struct attachments *attachments)
{
	return attachments->is_pipe ? memfd_create("ioparse", MFD_CLOEXEC) : temporary_file_open();
}

static void cut_file(struct attachments *attachments, struct attached_file *file, int code)
{
	file->is_cut = true;
	if (!code)
		warnings_add(attachments->warnings, "context-damaged",
			     "%s lacks a part at byte %" PRIu64 ", so the rest of it is ignored",
			     file->name, file->bytes);
	else
		warnings_add(attachments->warnings, "context-damaged",
			     "%s cannot be unpacked: %s; set TMPDIR to a folder with room for it",
			     file->name, strerror(code));
}

static struct attached_file *find_or_add_file(struct attachments *attachments, const char *suffix)
{
	struct attached_file *file = attachments->files;

	for (; file < attachments->files + attachments->count; file++)
		if (!strcmp(file->suffix, suffix))
			return file;
	if (asprintf(&file->name, "the %s in %s", suffix, attachments->input_name) < 0)
		return NULL;
	attachments->count++;
	strcpy(file->suffix, suffix);
	file->kind = attachment_kind_of(suffix);
	file->fd = create_nameless_file(attachments);
	if (file->fd < 0)
		cut_file(attachments, file, errno);
	snprintf(file->path, sizeof(file->path), "/proc/self/fd/%d", file->fd);
	return file;
}

static void append(struct attachments *attachments, struct attached_file *file, const uint8_t *data,
		   size_t length)
{
	for (size_t done = 0; done < length && !file->is_cut;) {
		ssize_t written = pwrite(file->fd, data + done, length - done, (off_t)file->bytes);

		if (written < 0) {
			cut_file(attachments, file, errno);
		} else {
			done += written;
			file->bytes += written;
			attachments->stored_bytes += written;
		}
	}
}

/* A version replaces the one before only once it is whole. */
static void store_meta_part(struct attachments *attachments, struct attached_file *file,
			    const struct attachment_part *part)
{
	size_t bytes = part->offset ? attachments->meta_bytes : 0;

	if (part->offset != bytes || bytes + part->length > MAX_ATTACHED_META_BYTES ||
	    array_reserve(attachments->meta, attachments->meta_capacity, bytes + part->length + 1))
		return;
	memcpy(attachments->meta + bytes, part->data, part->length);
	attachments->meta_bytes = bytes + part->length;
	if (!part->is_last || ftruncate(file->fd, 0))
		return;
	file->bytes = 0;
	append(attachments, file, attachments->meta, attachments->meta_bytes);
	attachments->pipe_wait->extra_grace_ns =
		++attachments->meta_versions == 1 ? FINAL_META_GRACE_NS : 0;
}

static void store_part(struct attachments *attachments, const struct attachment_part *part)
{
	enum attachment_kind kind = attachment_kind_of(part->suffix);
	struct attached_file *file;

	if (kind == ATTACHMENT_UNKNOWN ||
	    (kind == ATTACHMENT_SIDE_STREAM && strcmp(part->suffix, STREAM_SUFFIX) != 0) ||
	    (kind == ATTACHMENT_SIDE_FILE && attachments->is_streaming))
		return;
	file = find_or_add_file(attachments, part->suffix);
	if (!file || file->is_cut)
		return;
	if (kind == ATTACHMENT_META)
		store_meta_part(attachments, file, part);
	else if (part->offset != file->bytes)
		cut_file(attachments, file, 0);
	else
		append(attachments, file, part->data, part->length);
}

static bool is_attachment(const uint8_t *record, size_t length, struct record_layout layout,
			  struct attachment_part *part)
{
	return length >= RECORD_HEADER_BYTES &&
	       RECORD_LOAD(32, record + RECORD_AT_PID, layout) == ATTACHMENT_PID &&
	       attachment_decode(record + RECORD_HEADER_BYTES, length - RECORD_HEADER_BYTES, part);
}

/* Takes an attachment, or sets `passing_bytes`. Returns 0, or how many bytes it needs to decide. */
static size_t take_next(struct attachment_filter *filter)
{
	struct stream *inner = filter->inner;
	size_t length = stream_length(inner), size;
	struct attachment_part part;

	if (length < RECORD_HEADER_BYTES)
		return RECORD_HEADER_BYTES;
	if (memcmp(inner->at, filter->magic, MAGIC_BYTES) != 0) {
		filter->passing_bytes = 1;
		return 0;
	}
	size = record_bytes(inner->at, filter->layout);
	if (RECORD_LOAD(32, inner->at + RECORD_AT_PID, filter->layout) == ATTACHMENT_PID &&
	    size > length)
		return size;
	if (!is_attachment(inner->at, MIN(size, length), filter->layout, &part)) {
		filter->passing_bytes = size;
		return 0;
	}
	if (filter->attachments)
		store_part(filter->attachments, &part);
	inner->at += size;
	return 0;
}

static ssize_t produce_records(struct stream *stream, uint8_t *target, size_t room,
			       struct error *error)
{
	struct attachment_filter *filter = container_of(stream, struct attachment_filter, stream);
	struct stream *inner = filter->inner;
	size_t done = 0;

	while (done < room) {
		size_t needed = filter->passing_bytes ? !stream_length(inner) : take_next(filter);
		size_t part = MIN(MIN(filter->passing_bytes, stream_length(inner)), room - done);
		int result;

		memcpy(target + done, inner->at, part);
		inner->at += part;
		filter->passing_bytes -= part;
		done += part;
		if (!needed)
			continue;
		if (done || (inner->ended && !stream_length(inner)))
			break;
		if (inner->ended)
			filter->passing_bytes = stream_length(inner);
		else if ((result = stream_need(inner, needed, error)))
			return result;
	}
	if (!done && filter->attachments)
		filter->attachments->has_ended = true;
	return (ssize_t)done;
}

static void free_filter(struct stream *stream)
{
	struct attachment_filter *filter = container_of(stream, struct attachment_filter, stream);

	stream_free(filter->inner);
	free(filter);
}

/* iocap begins with an attachment, so any other input costs only this look at its first record. */
static int add_filter(struct input *input, struct attachment_filter **added, struct error *error)
{
	const size_t probe_bytes = RECORD_HEADER_BYTES + PROCESS_NAME_BYTES;
	struct stream *inner = input->stream;
	struct attachment_filter *filter;
	struct record_layout layout;
	int result = stream_await(inner, RECORD_HEADER_BYTES, input->pipe_wait, error);

	*added = NULL;
	if (result || stream_length(inner) < RECORD_HEADER_BYTES ||
	    !starts_like_record(inner->at, probe_bytes))
		return result;
	layout = (struct record_layout){ .is_big_endian = inner->at[0] == RECORD_MAGIC >> 24 };
	if (RECORD_LOAD(32, inner->at + RECORD_AT_PID, layout) != ATTACHMENT_PID)
		return 0;
	filter = malloc(sizeof(*filter));
	if (!filter)
		return -ENOMEM;
	*filter = (struct attachment_filter){ { .produce = produce_records, .free = free_filter },
					      inner,
					      layout };
	memcpy(filter->magic, inner->at, MAGIC_BYTES);
	input->stream = &filter->stream;
	*added = filter;
	return stream_init(&filter->stream, BUFFER_BYTES);
}

/* Reads the file a first time, for its attachments alone. The second time reports its damage. */
static int unpack_file(struct attachments *attachments, const struct input *input, const char *path,
		       struct error *error)
{
	struct warnings ignored = { 0 };
	struct input first = { input->name, &ignored, input->pipe_wait, input->buffer_bytes };
	struct attachment_filter *filter = NULL;
	const struct reader *reader;
	int result = input_open(&first, path, &reader, error) ?: add_filter(&first, &filter, error);

	if (filter)
		filter->attachments = attachments;
	while (!result && filter && !first.stream->ended &&
	       !pipe_wait_is_stopped(input->pipe_wait)) {
		first.stream->at = first.stream->end;
		result = stream_need(first.stream, 1, error);
	}
	attachments->has_ended = true;
	input_free(&first);
	return result;
}

/* The side files describe events that came seconds before them, so they are of use only whole. */
static int read_pipe_ahead(struct attachments *attachments, struct stream *stream,
			   struct error *error)
{
	while (!stream->ended &&
	       stream_length(stream) + attachments->stored_bytes < MAX_READ_AHEAD_BYTES) {
		int result = stream_await(stream, stream_length(stream) + BUFFER_BYTES,
					  attachments->pipe_wait, error);

		if (result)
			return result;
	}
	attachments->is_streaming = !stream->ended;
	if (attachments->is_streaming)
		warnings_add(attachments->warnings, "context-skipped",
			     "%s is longer than %s, so its samples and open files are not used; "
			     "save it to a file, and name that",
			     attachments->input_name, format_bytes(MAX_READ_AHEAD_BYTES).text);
	return 0;
}

int attachments_open(struct attachments **opened, struct input *input,
		     const struct trace_options *options, struct error *error)
{
	struct attachment_filter *filter;
	struct attachments *attachments;
	int result = add_filter(input, &filter, error);
	char path[32];

	if (result || !filter || !opened || !options->attachments)
		return result;
	attachments = *opened = calloc(1, sizeof(*attachments));
	if (!attachments)
		return -ENOMEM;
	attachments->input_name = input->name;
	attachments->warnings = options->warnings;
	attachments->pipe_wait = input->pipe_wait;
	attachments->is_pipe = input->file->is_pipe;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", input->file->descriptor);
	if (!attachments->is_pipe)
		return unpack_file(attachments, input, input->file->path ?: path, error);
	filter->attachments = attachments;
	if (options->attachments == ATTACHMENTS_WHOLE)
		return read_pipe_ahead(attachments, input->stream, error);
	/* iocap announces every file before its first record. */
	attachments->is_streaming = true;
	return stream_await(input->stream, 1, input->pipe_wait, error);
}

void attachments_free(struct attachments *attachments)
{
	if (!attachments)
		return;
	for (size_t i = 0; i < attachments->count; i++) {
		if (attachments->files[i].fd >= 0)
			close(attachments->files[i].fd);
		free(attachments->files[i].name);
	}
	free(attachments->meta);
	free(attachments);
}

const char *attachments_find(const struct attachments *attachments, const char *suffix,
			     const char **name)
{
	for (size_t i = 0; i < attachments->count; i++) {
		const struct attached_file *file = &attachments->files[i];

		if (strcmp(file->suffix, suffix) != 0 || !file->bytes ||
		    (file->kind == ATTACHMENT_SIDE_FILE && attachments->is_streaming))
			continue;
		*name = file->name;
		return file->path;
	}
	return NULL;
}

struct attached_stream {
	struct stream stream;
	const struct attachments *attachments;
	const struct attached_file *file;
};

/* What has been read is given back, so that a pipe can run for good. */
static ssize_t produce_attached(struct stream *stream, uint8_t *target, size_t room,
				struct error *error)
{
	const struct attached_stream *attached =
		container_of(stream, struct attached_stream, stream);
	const struct attached_file *file = attached->file;
	off_t offset = (off_t)stream->produced_bytes;
	ssize_t length;

	if (stream->produced_bytes == file->bytes)
		return attached->attachments->has_ended || file->is_cut ? 0 : -EAGAIN;
	length = pread(file->fd, target, room, offset);
	if (length < 0)
		return error_set(error, errno, "cannot read %s: %s", file->name, strerror(errno));
	if (attached->attachments->is_streaming)
		fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, offset + length);
	return length;
}

static void free_attached(struct stream *stream)
{
	free(container_of(stream, struct attached_stream, stream));
}

int attachments_open_side_stream(struct attachments *attachments, struct input *input)
{
	for (size_t i = 0; i < attachments->count; i++) {
		const struct attached_file *file = &attachments->files[i];
		struct attached_stream *attached;

		if (file->kind != ATTACHMENT_SIDE_STREAM)
			continue;
		attached = malloc(sizeof(*attached));
		if (!attached)
			return -ENOMEM;
		*attached = (struct attached_stream){
			{ .produce = produce_attached, .free = free_attached }, attachments, file
		};
		input->name = file->name;
		input->stream = &attached->stream;
		return stream_init(input->stream, BUFFER_BYTES);
	}
	return 0;
}
