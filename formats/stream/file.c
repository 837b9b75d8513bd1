#include "formats/stream/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

/* A tracer that finds the pipe full loses events. */
#define PIPE_BYTES (1024 * 1024)

/* Without O_NONBLOCK, opening a FIFO would wait for its writer and be deaf to `stop`. */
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

	if (!result)
		result = read_some(file, target, room, error);
	if (file->shares_descriptor)
		release_descriptor(file);
	return result;
}

static ssize_t produce_from_pipe(struct stream *stream, uint8_t *target, size_t room,
				 struct error *error)
{
	struct file_stream *file = container_of(stream, struct file_stream, stream);

	file->waiting->descriptor = file->descriptor;
	if (waiting_is_over(file->waiting))
		return 0;
	/* trace_pipe is not "ready" until its buffer is half full. */
	if (!S_ISREG(file->status.st_mode) &&
	    poll(&(struct pollfd){ .fd = file->descriptor, .events = POLLIN }, 1, 0) <= 0)
		return -EAGAIN;
	return read_some(file, target, room, error);
}

static void destroy(struct stream *stream)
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

/* The upper half is left to the rest of the program. */
static bool is_scarce(int descriptor)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)descriptor >= limit.rlim_cur / 2;
}

int file_stream_open(struct file_stream **opened, const char *path, size_t buffer_bytes,
		     struct waiting *waiting, struct error *error)
{
	struct file_stream *file = malloc(sizeof(*file));
	int result;

	if (!file)
		return -ENOMEM;
	*file = (struct file_stream){ .stream = { .produce = produce_from_file,
						  .destroy = destroy },
				      .path = path,
				      .waiting = waiting,
				      .descriptor = -1 };
	result = stream_init(&file->stream, buffer_bytes);
	if (!result)
		result = open_path(file, &file->status, error);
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
