/* Bytes read ahead into a buffer, from a file, a pipe or another stream. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"

struct stream {
	const uint8_t *at, *end; /* what has not been consumed; the reader moves `at` */
	bool ended;              /* nothing will follow `end` */

	uint8_t *buffer;
	size_t capacity;
	uint64_t produced_bytes;
	/* Returns how much it wrote, 0 at the end, -EAGAIN if a pipe is empty, or an error. */
	ssize_t (*produce)(struct stream *stream, uint8_t *target, size_t room,
			   struct error *error);
	void (*free)(struct stream *stream);
};

/* Streams never block. Those of one trace share this, and their reader sleeps on it. */
struct pipe_wait {
	const volatile sig_atomic_t *stop; /* may be NULL */
	int64_t stop_by_ns;                /* 0 until `stop` has been seen */
	int64_t extra_grace_ns; /* after SIGINT, while the other end is known to have more */
	int descriptor;         /* the pipe that was last found empty */
};

static inline bool pipe_wait_is_stopped(const struct pipe_wait *pipe_wait)
{
	return pipe_wait->stop && *pipe_wait->stop;
}

/* Sleeps until the empty pipe has data, or for a few hundredths of a second. */
void pipe_wait_sleep(const struct pipe_wait *pipe_wait);
/* Tells whether to treat pipes as ended, which is so half a second after the user's interrupt. */
bool pipe_wait_is_over(struct pipe_wait *pipe_wait);

static inline size_t stream_length(const struct stream *stream)
{
	return stream->end - stream->at;
}

static inline uint64_t stream_offset(const struct stream *stream)
{
	return stream->produced_bytes - stream_length(stream);
}

int stream_init(struct stream *stream, size_t capacity);
void stream_free(struct stream *stream);

/*
 * Reads until `length` bytes are buffered or the stream has ended. This may move the buffer.
 * Returns -EAGAIN if a pipe does not have that many yet.
 */
int stream_need(struct stream *stream, size_t length, struct error *error);
/* Works like stream_need(), but waits for a pipe. */
int stream_await(struct stream *stream, size_t length, const struct pipe_wait *pipe_wait,
		 struct error *error);

/* Returns a new file with no name in TMPDIR or /var/tmp, or -1 with errno set. */
int temporary_file_open(void);
const char *temporary_folder(void);

#define STANDARD_INPUT_NAME "standard input"

struct file_stream {
	struct stream stream;
	const char *path; /* NULL for standard input */
	struct stat status;
	struct pipe_wait *pipe_wait;
	int descriptor;          /* negative while a file is closed between reads */
	uint64_t range_bytes;    /* how much was read through file_ranges_open() */
	uint64_t unpacked_bytes; /* with `is_unpacked_ahead`, how far its reader has come */
	bool is_unpacked_ahead;
	bool shares_descriptor; /* descriptors are scarce, so it is closed between reads */
	bool is_pipe;           /* more may come at any time */
};

/* Any number of files can be open. `path` and `pipe_wait` must outlive the stream. */
int file_stream_open(struct file_stream **file, const char *path, size_t buffer_bytes,
		     struct pipe_wait *pipe_wait, struct error *error);

static inline const char *file_stream_name(const struct file_stream *file)
{
	return file->path ? file->path : STANDARD_INPUT_NAME;
}

/* Returns how many of the file's bytes its reader has had. */
static inline uint64_t file_stream_progress(const struct file_stream *file)
{
	return file->is_unpacked_ahead ? file->unpacked_bytes
				       : stream_offset(&file->stream) + file->range_bytes;
}

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

struct file_range {
	uint64_t start, end; /* offsets in the file */
};

/* A zeroed list is empty. */
struct file_ranges {
	struct file_range *list;
	size_t count, capacity;
};

int file_ranges_add(struct file_ranges *ranges, struct file_range range);

/* Tells whether the file can be read at any offset, and has been read from its very start. */
bool file_is_seekable(const struct file_stream *file);
/* Reads the ranges one after another as one stream. `file` and `ranges` must outlive it. */
int file_ranges_open(struct stream **stream, struct file_stream *file,
		     const struct file_ranges *ranges, size_t buffer_bytes);
