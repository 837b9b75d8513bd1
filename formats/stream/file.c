/* Streams that read a file, a pipe, or chosen ranges of a file. */
#include "formats/stream/stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"

/* Pipes are enlarged to this, because a tracer that finds its pipe full loses events. */
#define PIPE_BYTES (1024 * 1024)

/* Without O_NONBLOCK, opening a FIFO would wait for its writer and ignore an interrupt. */
static int open_path(struct file_stream *file, struct stat *status, struct error *error)
{
	file->descriptor = file->path ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
				      : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (file->descriptor < 0 || fstat(file->descriptor, status))
		return error_set(error, errno, "cannot open %s: %s", file_stream_name(file),
				 strerror(errno));
	return 0;
}

static int reopen(struct file_stream *file, struct error *error)
{
	struct stat status = { 0 };
	int result = open_path(file, &status, error);

	if (result)
		return result;
	if (!is_same_file(&status, &file->status) ||
	    lseek(file->descriptor, file->stream.produced_bytes, SEEK_SET) < 0)
		return error_set(error, ESTALE, "%s was replaced while it was being read",
				 file->path);
	return 0;
}

static void release_descriptor(struct file_stream *file)
{
	if (file->descriptor >= 0)
		close(file->descriptor);
	file->descriptor = -1;
}

static ssize_t read_some(struct file_stream *file, uint8_t *target, size_t room,
			 struct error *error)
{
	ssize_t length = read(file->descriptor, target, room);

	if (length >= 0)
		return length;
	if (errno == EAGAIN || errno == EINTR)
		return -EAGAIN;
	return error_set(error, errno, "cannot read %s at offset %llu: %s", file_stream_name(file),
			 (unsigned long long)file->stream.produced_bytes, strerror(errno));
}

static ssize_t produce_from_file(struct stream *stream, uint8_t *target, size_t room,
				 struct error *error)
{
	struct file_stream *file = container_of(stream, struct file_stream, stream);
	ssize_t result = file->descriptor < 0 ? reopen(file, error) : 0;

	result = result ?: read_some(file, target, room, error);
	if (file->shares_descriptor)
		release_descriptor(file);
	return result;
}

static ssize_t produce_from_pipe(struct stream *stream, uint8_t *target, size_t room,
				 struct error *error)
{
	struct file_stream *file = container_of(stream, struct file_stream, stream);

	file->pipe_wait->descriptor = file->descriptor;
	if (pipe_wait_is_over(file->pipe_wait))
		return 0;
	/* trace_pipe is not "ready" until its buffer is half full. */
	if (!S_ISREG(file->status.st_mode) &&
	    poll(&(struct pollfd){ .fd = file->descriptor, .events = POLLIN }, 1, 0) <= 0)
		return -EAGAIN;
	return read_some(file, target, room, error);
}

static void free_file_stream(struct stream *stream)
{
	struct file_stream *file = container_of(stream, struct file_stream, stream);

	release_descriptor(file);
	free(file);
}

/* ftrace's trace_pipe claims to be a regular file. */
static bool is_in_tracefs(int descriptor)
{
	struct statfs status;

	return !fstatfs(descriptor, &status) && status.f_type == TRACEFS_MAGIC;
}

/* The upper half of the descriptors is left to the rest of the program. */
static bool is_scarce(int descriptor)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)descriptor >= limit.rlim_cur / 2;
}

int file_stream_open(struct file_stream **opened, const char *path, size_t buffer_bytes,
		     struct pipe_wait *pipe_wait, struct error *error)
{
	struct file_stream *file = malloc(sizeof(*file));
	int result;

	if (!file)
		return -ENOMEM;
	*file = (struct file_stream){ .stream = { .produce = produce_from_file,
						  .free = free_file_stream },
				      .path = path,
				      .pipe_wait = pipe_wait,
				      .descriptor = -1 };
	result = stream_init(&file->stream, buffer_bytes);
	result = result ?: open_path(file, &file->status, error);
	if (result) {
		stream_free(&file->stream);
		return result;
	}
	file->is_pipe = !S_ISREG(file->status.st_mode) || is_in_tracefs(file->descriptor);
	if (file->is_pipe) {
		file->stream.produce = produce_from_pipe;
		fcntl(file->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
	} else {
		file->shares_descriptor = path && is_scarce(file->descriptor);
	}
	*opened = file;
	return 0;
}

/* The default is not /tmp, which is often held in memory. */
const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/var/tmp";
}

int temporary_file_open(void)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/ioparse-XXXXXX", temporary_folder());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

struct range_stream {
	struct stream stream;
	struct file_stream *file;
	const struct file_range *next, *end;
	struct file_range left;
};

int file_ranges_add(struct file_ranges *ranges, struct file_range range)
{
	if (array_reserve(ranges->list, ranges->capacity, ranges->count + 1))
		return -ENOMEM;
	ranges->list[ranges->count++] = range;
	return 0;
}

bool file_is_seekable(const struct file_stream *file)
{
	return !file->is_pipe && !file->shares_descriptor &&
	       lseek(file->descriptor, 0, SEEK_CUR) == (off_t)file->stream.produced_bytes;
}

static ssize_t produce_from_ranges(struct stream *stream, uint8_t *target, size_t room,
				   struct error *error)
{
	struct range_stream *ranges = container_of(stream, struct range_stream, stream);
	struct file_range *left = &ranges->left;
	ssize_t length;

	while (left->start == left->end && ranges->next < ranges->end)
		*left = *ranges->next++;
	length = TEMP_FAILURE_RETRY(pread(ranges->file->descriptor, target,
					  MIN(room, left->end - left->start), (off_t)left->start));
	if (length < 0)
		return error_set(error, errno, "cannot read %s at offset %" PRIu64 ": %s",
				 file_stream_name(ranges->file), left->start, strerror(errno));
	left->start += length;
	ranges->file->range_bytes += length;
	return length;
}

static void free_range_stream(struct stream *stream)
{
	free(container_of(stream, struct range_stream, stream));
}

int file_ranges_open(struct stream **stream, struct file_stream *file,
		     const struct file_ranges *ranges, size_t buffer_bytes)
{
	struct range_stream *opened = malloc(sizeof(*opened));

	if (!opened)
		return -ENOMEM;
	*opened = (struct range_stream){ .stream = { .produce = produce_from_ranges,
						     .free = free_range_stream },
					 .file = file,
					 .next = ranges->list,
					 .end = ranges->list + ranges->count };
	if (stream_init(&opened->stream, buffer_bytes)) {
		stream_free(&opened->stream);
		return -ENOMEM;
	}
	*stream = &opened->stream;
	return 0;
}
