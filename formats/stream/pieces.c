#include "formats/stream/pieces.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"

struct piece_stream {
	struct stream stream;
	struct file_stream *file;
	const struct piece *next, *end;
	struct piece left;
};

int pieces_add(struct pieces *pieces, struct piece piece)
{
	if (array_reserve(pieces->list, pieces->capacity, pieces->count + 1))
		return -ENOMEM;
	pieces->list[pieces->count++] = piece;
	return 0;
}

bool file_has_pieces(const struct file_stream *file)
{
	return !file->is_pipe && !file->shares_descriptor &&
	       lseek(file->descriptor, 0, SEEK_CUR) == (off_t)file->stream.produced_bytes;
}

static ssize_t produce(struct stream *stream, uint8_t *target, size_t room, struct error *error)
{
	struct piece_stream *pieces = container_of(stream, struct piece_stream, stream);
	struct piece *left = &pieces->left;
	ssize_t length;

	while (left->start == left->end && pieces->next < pieces->end)
		*left = *pieces->next++;
	length = TEMP_FAILURE_RETRY(pread(pieces->file->descriptor, target,
					  MIN(room, left->end - left->start), (off_t)left->start));
	if (length < 0)
		return error_set(error, errno, "cannot read %s at offset %" PRIu64 ": %s",
				 file_stream_name(pieces->file), left->start, strerror(errno));
	left->start += length;
	pieces->file->piece_bytes += length;
	return length;
}

static void destroy(struct stream *stream)
{
	free(container_of(stream, struct piece_stream, stream));
}

int pieces_open(struct stream **stream, struct file_stream *file, const struct pieces *pieces,
		size_t buffer_bytes)
{
	struct piece_stream *opened = malloc(sizeof(*opened));

	if (!opened)
		return -ENOMEM;
	*opened = (struct piece_stream){ .stream = { .produce = produce, .destroy = destroy },
					 .file = file,
					 .next = pieces->list,
					 .end = pieces->list + pieces->count };
	if (stream_init(&opened->stream, buffer_bytes)) {
		stream_free(&opened->stream);
		return -ENOMEM;
	}
	*stream = &opened->stream;
	return 0;
}
