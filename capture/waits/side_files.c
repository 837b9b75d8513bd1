#include <stdio.h>
#include <unistd.h>

#include "capture/waits/storage.h"

struct side_file_state {
	/* The thread that adds events uses these two. */
	struct side_encoder *encoder;
	struct chunk *chunk;
	/* The writer's thread uses these. */
	int fd;
	off_t length;
};

struct side_files {
	struct sink sink;
	struct writer *writer;
	struct compressor *compressor; /* NULL for plain files */
	uint64_t bytes;
	size_t count;
	struct side_file_state list[];
};

static int write_chunk(struct sink *sink, const struct chunk *chunk, struct error *error)
{
	struct side_files *files = container_of(sink, struct side_files, sink);
	struct side_file_state *file = &files->list[chunk->cpu];
	ssize_t written =
		compressor_write(files->compressor, file->fd, chunk->records, chunk->totals.bytes);

	if (written >= 0) {
		file->length += written;
		return 0;
	}
	/* Cut off the partial record. */
	while (ftruncate(file->fd, file->length) && errno == EINTR)
		continue;
	return error_set(error, -written, "cannot write the capture's %s.%u: %s",
			 SIDE_STREAM_SUFFIX, chunk->cpu, strerror(-written));
}

static int create_file(struct side_files *files, const struct side_files_options *options,
		       struct error *error)
{
	struct side_file_state *file = &files->list[files->count];
	char suffix[48];

	snprintf(suffix, sizeof(suffix), SIDE_STREAM_SUFFIX ".%zu%s", files->count,
		 options->compress ? ".zst" : "");
	file->fd = options->output->create(options->output->arg, suffix, error);
	if (file->fd < 0)
		return file->fd;
	files->count++;
	file->encoder = side_encoder_create();
	return file->encoder ? 0 : -ENOMEM;
}

int side_files_open(struct side_files **opened, const struct side_files_options *options,
		    struct error *error)
{
	static const struct sink_type type = { write_chunk };
	struct side_files *files =
		calloc(1, sizeof(*files) + options->count * sizeof(struct side_file_state));
	int result = 0;

	if (!files)
		return -ENOMEM;
	files->sink = (struct sink){ &type, 1 };
	while (!result && files->count < options->count)
		result = create_file(files, options, error);
	if (!result && options->compress && !(files->compressor = compressor_create()))
		result = -ENOMEM;
	result = result
			 ?: writer_create(
				    &files->writer,
				    &(struct writer_options){ &files->sink, options->count, 1 });
	result = result ?: writer_start(files->writer);
	if (result)
		side_files_free(files);
	else
		*opened = files;
	return result;
}

static void flush(struct side_files *files, struct side_file_state *file)
{
	if (file->chunk)
		writer_add(files->writer, file->chunk);
	file->chunk = NULL;
}

static int add_to(struct side_files *files, size_t index, const struct side_event *event)
{
	struct side_file_state *file = &files->list[index];
	uint8_t *start, *end;

	if (!file->chunk && !(file->chunk = chunk_create(index, 0, CHUNK_BYTES)))
		return -ENOMEM;
	start = file->chunk->records + file->chunk->totals.bytes;
	end = side_encode(file->encoder, start, event);
	if (!end)
		return -ENOMEM;
	files->bytes += end - start;
	file->chunk->totals.bytes += end - start;
	if (file->chunk->totals.bytes > CHUNK_BYTES - MAX_ENCODED_EVENT_BYTES)
		flush(files, file);
	return 0;
}

int side_files_add(struct side_files *files, const struct side_event *event)
{
	struct side_event copy;
	int result = 0;

	if (likely(event->kind != SIDE_START && event->kind != SIDE_END))
		return add_to(files, event->cpu % files->count, event);
	for (copy = *event, copy.cpu = 0; !result && copy.cpu < files->count; copy.cpu++)
		result = add_to(files, copy.cpu, &copy);
	return result;
}

void side_files_flush(struct side_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		flush(files, &files->list[i]);
}

uint64_t side_files_bytes(const struct side_files *files)
{
	return files->bytes;
}

struct writer *side_files_writer(struct side_files *files)
{
	return files->writer;
}

void side_files_free(struct side_files *files)
{
	if (!files)
		return;
	writer_free(files->writer);
	for (size_t i = 0; i < files->count; i++) {
		close(files->list[i].fd);
		free(files->list[i].chunk);
		side_encoder_free(files->list[i].encoder);
	}
	compressor_free(files->compressor);
	free(files);
}
