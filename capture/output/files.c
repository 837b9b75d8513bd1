#include "capture/output/files.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/output/earlier.h"
#include "capture/output/packer.h"

#define MAX_SHARDS 8
/* How many busy CPUs one thread keeps up with. */
#define CPUS_PER_WRITER 16
#define CPUS_PER_COMPRESSOR 4
#define NAME_BYTES (2 * NAME_MAX)

struct cpu_file {
	int fd;
	off_t length;
};

struct files {
	struct sink sink;
	struct files_options options;
	struct folder *folder;
	struct earlier earlier;
	struct packer *packers[MAX_SHARDS];
	size_t count;
	struct cpu_file list[]; /* by target, then by CPU */
};

/* Without a name, each target's files are a capture by themselves. */
static size_t name_count(const struct files *files)
{
	return files->options.name ? 1 : files->options.targets->count;
}

static const char *capture_name(const struct files *files, size_t index)
{
	return files->options.name ?: files->options.targets->list[index].name;
}

static const char *file_name(const struct files *files, size_t index, char name[static NAME_BYTES])
{
	const struct files_options *options = &files->options;
	size_t target = index / options->cpu_count;
	bool is_shared = options->name && options->targets->count > 1;

	snprintf(name, NAME_BYTES, "%s%s%s.blktrace.%zu%s", capture_name(files, target),
		 is_shared ? "." : "", is_shared ? options->targets->list[target].name : "",
		 index % options->cpu_count, options->compress ? ".zst" : "");
	return name;
}

static int write_failure(const struct files *files, size_t index, int code, struct error *error)
{
	char name[NAME_BYTES];

	return folder_failure(files->folder, code, "write", file_name(files, index, name), error);
}

static int write_chunk(struct sink *sink, const struct chunk *chunk, struct error *error)
{
	struct files *files = container_of(sink, struct files, sink);
	size_t index = chunk->target * files->options.cpu_count + chunk->cpu;
	struct cpu_file *file = &files->list[index];
	ssize_t written = packer_write(files->packers[chunk->cpu % sink->shards], file->fd,
				       chunk->records, chunk->tally.bytes);

	if (written >= 0) {
		file->length += written;
		return 0;
	}
	/* Leave no half of a record behind. */
	while (ftruncate(file->fd, file->length) && errno == EINTR)
		continue;
	return write_failure(files, index, -written, error);
}

/* NFS reports a failed write only when a descriptor is closed. */
static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	struct files *files = container_of(sink, struct files, sink);

	(void)lost_events;
	for (size_t i = 0; i < files->count; i++)
		if (close(dup(files->list[i].fd)) && errno != EBADF)
			return write_failure(files, i, errno, error);
	return 0;
}

static void destroy(struct sink *sink)
{
	struct files *files = container_of(sink, struct files, sink);

	for (size_t i = 0; i < files->count; i++)
		close(files->list[i].fd);
	for (size_t i = 0; i < MAX_SHARDS; i++)
		packer_free(files->packers[i]);
	earlier_free(&files->earlier);
	output_folder_free(files->folder);
	free(files);
}

static int create_all(struct files *files, struct error *error)
{
	const struct files_options *options = &files->options;
	int result =
		folder_open(&files->folder, options->folder, options->may_create_folder, error);
	char name[NAME_BYTES];

	for (size_t i = 0; !result && i < name_count(files); i++)
		result =
			earlier_find(&files->earlier, files->folder, capture_name(files, i), error);
	while (!result && files->count < options->targets->count * options->cpu_count) {
		int fd = folder_create(files->folder, file_name(files, files->count, name), error);

		if (fd < 0)
			return fd;
		mark_as_in_use(fd);
		files->list[files->count++].fd = fd;
	}
	for (size_t i = 0; !result && options->compress && i < files->sink.shards; i++)
		if (!(files->packers[i] = packer_create()))
			result = -ENOMEM;
	return result;
}

int files_open(struct files **opened, const struct files_options *options, struct error *error)
{
	static const struct sink_type type = { write_chunk, .finish = finish, destroy };
	size_t count = options->targets->count * options->cpu_count;
	size_t cpus_per_shard = options->compress ? CPUS_PER_COMPRESSOR : CPUS_PER_WRITER;
	struct files *files = calloc(1, sizeof(*files) + count * sizeof(struct cpu_file));
	int result;

	if (!files)
		return -ENOMEM;
	files->sink = (struct sink){ &type,
				     MIN(howmany(options->cpu_count, cpus_per_shard), MAX_SHARDS) };
	files->options = *options;
	result = create_all(files, error);
	if (result) {
		destroy(&files->sink);
		return result;
	}
	*opened = files;
	return 0;
}

struct sink *files_sink(struct files *files)
{
	return &files->sink;
}

static const char *side_name(const struct files *files, const char *suffix,
			     char name[static NAME_BYTES])
{
	snprintf(name, NAME_BYTES, "%s%s", capture_name(files, 0), suffix);
	return name;
}

static int create_side_file(void *owner, const char *suffix, struct error *error)
{
	struct files *files = owner;
	char name[NAME_BYTES];

	return folder_create(files->folder, side_name(files, suffix, name), error);
}

static int replace_side_file(void *owner, const char *suffix, const char *text, size_t length,
			     struct error *error)
{
	struct files *files = owner;
	char name[NAME_BYTES];

	return folder_replace(files->folder, side_name(files, suffix, name), text, length, error);
}

struct context_output files_context_output(struct files *files)
{
	return (struct context_output){ files, create_side_file, replace_side_file };
}

int files_publish(struct files *files, struct error *error)
{
	int result = folder_publish(files->folder, error);

	if (!result)
		earlier_remove(&files->earlier, files->folder);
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

void files_describe(const struct files *files, char *text, size_t size)
{
	const char *folder = folder_path(files->folder);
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
