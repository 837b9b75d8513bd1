/* Chosen pieces of an open file, read as one stream. */
#pragma once

#include "formats/stream/file.h"

struct piece {
	uint64_t start, end; /* offsets in the file */
};

/* Zeroed is empty. */
struct pieces {
	struct piece *list;
	size_t count, capacity;
};

int pieces_add(struct pieces *pieces, struct piece piece);

/* Whether the file can be read at any offset, and has been read from its very start. */
bool file_has_pieces(const struct file_stream *file);
/* `file` and `pieces` must outlive the stream. What is read counts in `file->piece_bytes`. */
int pieces_open(struct stream **stream, struct file_stream *file, const struct pieces *pieces,
		size_t buffer_bytes);
