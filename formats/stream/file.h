/* The bytes of a file or a pipe. Any number of files can be open, whatever the descriptor limit. */
#pragma once

#include <sys/stat.h>

#include "formats/stream/stream.h"

#define STANDARD_INPUT_NAME "standard input"

struct file_stream {
	struct stream stream;
	const char *path; /* NULL for standard input */
	struct stat status;
	struct waiting *waiting;
	int descriptor;       /* negative between the reads of a file that has to share */
	uint64_t piece_bytes; /* read out of turn; see pieces.h */
	bool shares_descriptor;
	bool is_pipe; /* more may come at any time */
};

/* `path` and `waiting` must outlive the stream, which stream_free() ends. */
int file_stream_open(struct file_stream **file, const char *path, size_t buffer_bytes,
		     struct waiting *waiting, struct error *error);

static inline const char *file_stream_name(const struct file_stream *file)
{
	return file->path ? file->path : STANDARD_INPUT_NAME;
}

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
