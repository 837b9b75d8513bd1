#include "capture/output/file_sink.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_SHARDS 8
/* One thread keeps up with this many busy CPUs. */
#define CPUS_PER_WRITER 16
#define CPUS_PER_COMPRESSOR 4
#define NAME_BYTES (2 * NAME_MAX)

struct cpu_file {
	int fd;
	off_t length;
};

struct file_sink {
	struct sink sink;
	struct file_sink_options options;
	struct output_folder *folder;
	struct old_capture old;
	struct compressor *compressors[MAX_SHARDS];
	size_t count;
	struct cpu_file list[]; /* by target, then by CPU */
};

/* Without -o, each target's files form a separate capture. */
static size_t name_count(const struct file_sink *files)
{
	return files->options.name ? 1 : files->options.targets->count;
}

static const char *capture_name(const struct file_sink *files, size_t index)
{
	return files->options.name ?: files->options.targets->list[index].name;
}

static const char *file_name(const struct file_sink *files, size_t index,
			     char name[static NAME_BYTES])
{
	const struct file_sink_options *options = &files->options;
	size_t target = index / options->cpu_count;
	bool is_shared = options->name && options->targets->count > 1;

	snprintf(name, NAME_BYTES, "%s%s%s.blktrace.%zu%s", capture_name(files, target),
		 is_shared ? "." : "", is_shared ? options->targets->list[target].name : "",
		 index % options->cpu_count, options->compress ? ".zst" : "");
	return name;
}

static int write_failure(const struct file_sink *files, size_t index, int code, struct error *error)
{
	char name[NAME_BYTES];

	return output_folder_failure(files->folder, code, "write", file_name(files, index, name),
				     error);
}

static int write_chunk(struct sink *sink, const struct chunk *chunk, struct error *error)
{
	struct file_sink *files = container_of(sink, struct file_sink, sink);
	size_t index = chunk->target * files->options.cpu_count + chunk->cpu;
	struct cpu_file *file = &files->list[index];
	ssize_t written = compressor_write(files->compressors[chunk->cpu % sink->shards], file->fd,
					   chunk->records, chunk->totals.bytes);

	if (written >= 0) {
		file->length += written;
		return 0;
	}
	/* Cut off the partial record. */
	while (ftruncate(file->fd, file->length) && errno == EINTR)
		continue;
	return write_failure(files, index, -written, error);
}

/* NFS reports a failed write only when a descriptor is closed. */
static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	struct file_sink *files = container_of(sink, struct file_sink, sink);

	(void)lost_events;
	for (size_t i = 0; i < files->count; i++)
		if (close(dup(files->list[i].fd)) && errno != EBADF)
			return write_failure(files, i, errno, error);
	return 0;
}

static void free_sink(struct sink *sink)
{
	struct file_sink *files = container_of(sink, struct file_sink, sink);

	for (size_t i = 0; i < files->count; i++)
		close(files->list[i].fd);
	for (size_t i = 0; i < MAX_SHARDS; i++)
		compressor_free(files->compressors[i]);
	old_capture_free(&files->old);
	output_folder_free(files->folder);
	free(files);
}

static int create_all(struct file_sink *files, struct error *error)
{
	const struct file_sink_options *options = &files->options;
	int result = output_folder_open(&files->folder, options->folder, options->may_create_folder,
					error);
	char name[NAME_BYTES];

	for (size_t i = 0; !result && i < name_count(files); i++)
		result =
			old_capture_find(&files->old, files->folder, capture_name(files, i), error);
	while (!result && files->count < options->targets->count * options->cpu_count) {
		int fd = output_folder_create(files->folder, file_name(files, files->count, name),
					      error);

		if (fd < 0)
			return fd;
		mark_as_in_use(fd);
		files->list[files->count++].fd = fd;
	}
	for (size_t i = 0; !result && options->compress && i < files->sink.shards; i++)
		if (!(files->compressors[i] = compressor_create()))
			result = -ENOMEM;
	return result;
}

int file_sink_open(struct file_sink **opened, const struct file_sink_options *options,
		   struct error *error)
{
	static const struct sink_type type = { write_chunk, .finish = finish, free_sink };
	size_t count = options->targets->count * options->cpu_count;
	size_t cpus_per_shard = options->compress ? CPUS_PER_COMPRESSOR : CPUS_PER_WRITER;
	struct file_sink *files = calloc(1, sizeof(*files) + count * sizeof(struct cpu_file));
	int result;

	if (!files)
		return -ENOMEM;
	files->sink = (struct sink){ &type,
				     MIN(howmany(options->cpu_count, cpus_per_shard), MAX_SHARDS) };
	files->options = *options;
	result = create_all(files, error);
	if (result) {
		free_sink(&files->sink);
		return result;
	}
	*opened = files;
	return 0;
}

struct sink *file_sink_base(struct file_sink *files)
{
	return &files->sink;
}

struct output_folder *file_sink_folder(struct file_sink *files)
{
	return files->folder;
}

static const char *side_name(const struct file_sink *files, const char *suffix,
			     char name[static NAME_BYTES])
{
	snprintf(name, NAME_BYTES, "%s%s", capture_name(files, 0), suffix);
	return name;
}

static int create_side_file(void *arg, const char *suffix, struct error *error)
{
	struct file_sink *files = arg;
	char name[NAME_BYTES];

	return output_folder_create(files->folder, side_name(files, suffix, name), error);
}

static int replace_side_file(void *arg, const char *suffix, const char *text, size_t length,
			     struct error *error)
{
	struct file_sink *files = arg;
	char name[NAME_BYTES];

	return output_folder_replace(files->folder, side_name(files, suffix, name), text, length,
				     error);
}

struct context_output file_sink_context_output(struct file_sink *files)
{
	return (struct context_output){ files, create_side_file, replace_side_file };
}

int file_sink_publish(struct file_sink *files, struct error *error)
{
	int result = output_folder_publish(files->folder, error);

	if (!result)
		old_capture_remove(&files->old, files->folder);
	return result;
}

static void print_for_shell(FILE *stream, const char *word)
{
	for (const char *next = word; *next; next++) {
		if (strchr(" \t!\"#$&'()*;<>?[\\]^`{|}~", *next))
			fputc('\\', stream);
		fputc(*next, stream);
	}
}

void file_sink_describe(const struct file_sink *files, char *text, size_t size)
{
	const char *folder = output_folder_path(files->folder);
	FILE *stream = fmemopen(memset(text, 0, size), size - 1, "w");

	for (size_t i = 0; stream && i < name_count(files); i++) {
		fputs(i ? " " : "", stream);
		if (strcmp(folder, ".") != 0 || capture_name(files, i)[0] == '-') {
			print_for_shell(stream, folder);
			fputs(folder[strlen(folder) - 1] == '/' ? "" : "/", stream);
		}
		print_for_shell(stream, capture_name(files, i));
	}
	if (stream)
		fclose(stream);
}
