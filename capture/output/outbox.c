#include "capture/output/outbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"

struct outgoing_file {
	char suffix[MAX_ATTACHMENT_SUFFIX_BYTES];
	int fd;
	off_t sent_bytes;
	bool is_announced;
};

struct outbox {
	struct outgoing_file *files;
	size_t count, capacity;
	char *meta; /* the latest version, until it is sent */
	size_t meta_bytes;
	uint8_t data[MAX_PART_DATA_BYTES];
	uint8_t encoded[MAX_PART_BYTES];
};

struct outbox *outbox_create(void)
{
	return calloc(1, sizeof(struct outbox));
}

void outbox_free(struct outbox *outbox)
{
	if (!outbox)
		return;
	for (size_t i = 0; i < outbox->count; i++)
		close(outbox->files[i].fd);
	free(outbox->files);
	free(outbox->meta);
	free(outbox);
}

static int create_file(void *arg, const char *suffix, struct error *error)
{
	struct outbox *outbox = arg;
	struct outgoing_file file = { .fd = -1 };
	int fd = -1;

	if (array_reserve(outbox->files, outbox->capacity, outbox->count + 1))
		return -ENOMEM;
	snprintf(file.suffix, sizeof(file.suffix), "%s", suffix);
	file.fd = memfd_create("iocap", MFD_CLOEXEC);
	if (file.fd >= 0) {
		outbox->files[outbox->count++] = file;
		fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
	}
	return fd < 0 ? error_set(error, errno, "cannot hold the capture's %s file in memory: %s",
				  suffix, strerror(errno))
		      : fd;
}

/* The meta file is the only one that is replaced. */
static int replace_meta(void *arg, const char *suffix, const char *text, size_t length,
			struct error *error)
{
	struct outbox *outbox = arg;

	(void)suffix;
	(void)error;
	free(outbox->meta);
	outbox->meta = strndup(text, length);
	outbox->meta_bytes = length;
	return outbox->meta ? 0 : -ENOMEM;
}

struct context_output outbox_context_output(struct outbox *outbox)
{
	return (struct context_output){ outbox, create_file, replace_meta };
}

static int send_meta(struct outbox *outbox, int (*send)(void *, const uint8_t *, size_t), void *arg)
{
	struct attachment_part part = { context_suffixes[CONTEXT_META] };
	int result = 0;

	for (; !result && outbox->meta && !part.is_last; part.offset += part.length) {
		part.data = (const uint8_t *)outbox->meta + part.offset;
		part.length = MIN(outbox->meta_bytes - part.offset, MAX_PART_DATA_BYTES);
		part.is_last = part.offset + part.length == outbox->meta_bytes;
		result = send(arg, outbox->encoded, attachment_encode(outbox->encoded, &part));
	}
	free(outbox->meta);
	outbox->meta = NULL;
	return result;
}

/* It stops at the size that the file had at first, so that a busy writer cannot keep it here. */
static int send_file(struct outbox *outbox, struct outgoing_file *file,
		     int (*send)(void *, const uint8_t *, size_t), void *arg)
{
	struct stat status;
	int result = fstat(file->fd, &status) ? -errno : 0;
	off_t from = file->sent_bytes;

	while (!result && (file->sent_bytes < status.st_size || !file->is_announced)) {
		ssize_t length =
			pread(file->fd, outbox->data, sizeof(outbox->data), file->sent_bytes);
		struct attachment_part part = { file->suffix, file->sent_bytes, outbox->data,
						length };

		if (length < 0)
			return -errno;
		result = send(arg, outbox->encoded, attachment_encode(outbox->encoded, &part));
		file->sent_bytes += length;
		file->is_announced = true;
	}
	if (file->sent_bytes > from)
		fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  file->sent_bytes);
	return result;
}

/* The meta file goes last, so that its final version tells the reader that nothing is missing. */
int outbox_send(struct outbox *outbox, int (*send)(void *arg, const uint8_t *part, size_t length),
		void *arg)
{
	int result = 0;

	for (size_t i = 0; !result && i < outbox->count; i++)
		result = send_file(outbox, &outbox->files[i], send, arg);
	return result ?: send_meta(outbox, send, arg);
}
