#include "capture/context/side_writer.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "capture/system/process.h"

#define BUFFER_BYTES (256 * 1024)

/* This is mapped shared, so that it stays one object across a fork. */
struct side_writer_state {
	atomic_uint segment; /* counts up; odd and even ones use different descriptors */
	atomic_int failure;
};

struct text {
	char *bytes;
	size_t length, capacity;
};

struct side_writer {
	struct side_writer_state *state;
	int fds[2];
	size_t segment_bytes; /* 0 for a file */
	size_t written;       /* to this segment, since its first flush */
	bool segment_is_new;
	struct text pending;
};

static struct side_writer *create(int first, int second, size_t segment_bytes)
{
	struct side_writer *writer = malloc(sizeof(*writer));
	void *state = mmap(NULL, sizeof(*writer->state), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (writer && state != MAP_FAILED && first >= 0 && (second >= 0 || !segment_bytes)) {
		*writer = (struct side_writer){
			state, { first, second }, segment_bytes, .segment_is_new = true
		};
		return writer;
	}
	if (state != MAP_FAILED)
		munmap(state, sizeof(*writer->state));
	free(writer);
	close(first);
	close(second);
	return NULL;
}

struct side_writer *side_writer_create(int fd)
{
	return create(fd, -1, 0);
}

struct side_writer *side_writer_create_in_memory(size_t segment_bytes)
{
	return create(memfd_create("iocap", MFD_CLOEXEC), memfd_create("iocap", MFD_CLOEXEC),
		      segment_bytes);
}

void side_writer_free(struct side_writer *writer)
{
	if (!writer)
		return;
	close(writer->fds[0]);
	if (writer->segment_bytes)
		close(writer->fds[1]);
	munmap(writer->state, sizeof(*writer->state));
	free(writer->pending.bytes);
	free(writer);
}

int side_writer_failure(const struct side_writer *writer)
{
	return writer->state->failure;
}

static void fail(struct side_writer *writer, int failure)
{
	if (!side_writer_failure(writer))
		writer->state->failure = failure;
}

void side_writer_write(struct side_writer *writer)
{
	struct text *pending = &writer->pending;
	int fd = writer->fds[writer->state->segment % 2];

	if (!side_writer_failure(writer))
		fail(writer, write_fully(fd, pending->bytes, pending->length));
	writer->written += pending->length;
	pending->length = 0;
}

static int append(const char *bytes, size_t length, void *target)
{
	struct text *text = target;

	if (array_reserve(text->bytes, text->capacity, text->length + length))
		return -1;
	memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
	return 0;
}

void side_writer_add(struct side_writer *writer, json_t *record)
{
	if (!record || json_dump_callback(record, append, &writer->pending, JSON_COMPACT) ||
	    append("\n", 1, &writer->pending))
		fail(writer, -ENOMEM);
	json_decref(record);
	if (writer->pending.length >= BUFFER_BYTES)
		side_writer_write(writer);
}

void side_writer_flush(struct side_writer *writer)
{
	side_writer_write(writer);
	if (writer->segment_is_new)
		writer->written = 0;
	writer->segment_is_new = false;
}

bool side_writer_rotate(struct side_writer *writer)
{
	int older = writer->fds[(writer->state->segment + 1) % 2];

	if (!writer->segment_bytes || writer->written < writer->segment_bytes)
		return false;
	if (ftruncate(older, 0) || lseek(older, 0, SEEK_SET))
		fail(writer, -errno);
	writer->state->segment++;
	writer->segment_is_new = true;
	return true;
}

/* Leaves the segment out if the writer emptied it meanwhile. */
static int read_whole_lines(int fd, struct text *text)
{
	struct stat status;
	const char *last;
	size_t size;

	if (fstat(fd, &status))
		return -errno;
	size = (size_t)status.st_size;
	if (array_reserve(text->bytes, text->capacity, text->length + size + 1))
		return -ENOMEM;
	if (pread(fd, text->bytes + text->length, size, 0) != (ssize_t)size)
		return 0;
	last = memrchr(text->bytes + text->length, '\n', size);
	if (last)
		text->length = (size_t)(last + 1 - text->bytes);
	return 0;
}

int side_writer_copy(const struct side_writer *writer, struct side_writer *target)
{
	size_t length = target->pending.length;
	unsigned segment;
	int result;

	do {
		segment = writer->state->segment;
		target->pending.length = length;
		result = read_whole_lines(writer->fds[(segment + 1) % 2], &target->pending)
				 ?: read_whole_lines(writer->fds[segment % 2], &target->pending);
	} while (!result && segment != writer->state->segment);
	side_writer_flush(target);
	return result ?: side_writer_failure(target);
}

bool side_writer_uses_descriptor(const struct side_writer *writer, int fd)
{
	return fd == writer->fds[0] || fd == writer->fds[1];
}
