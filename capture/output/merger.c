#include "capture/output/writer.h"

#include <assert.h>

#include "base/heap.h"

/* A stream is the chunks of one CPU and target. */
struct stream {
	struct chunk_list chunks;
	size_t offset; /* of the next record in the first chunk */
};

struct merger {
	struct merger_options options;
	struct stream *streams;
	struct heap heap; /* the streams that have chunks */
};

struct merger *merger_create(const struct merger_options *options)
{
	size_t stream_count = options->cpu_count * options->target_count;
	struct merger *merger = calloc(1, sizeof(*merger));

	if (!merger)
		return NULL;
	merger->options = *options;
	merger->streams = calloc(stream_count, sizeof(*merger->streams));
	merger->heap.entries = calloc(stream_count, sizeof(*merger->heap.entries));
	if (merger->streams && merger->heap.entries)
		return merger;
	merger_free(merger);
	return NULL;
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	for (size_t i = 0; merger->heap.entries && i < merger->heap.count; i++)
		chunk_list_free(&((struct stream *)merger->heap.entries[i].item)->chunks);
	free(merger->heap.entries);
	free(merger->streams);
	free(merger);
}

static struct heap_entry next_record_of(const struct merger *merger, struct stream *stream)
{
	return (struct heap_entry){ raw_record_time(stream->chunks.first->records + stream->offset),
				    stream - merger->streams, stream };
}

void merger_add(struct merger *merger, struct chunk *chunk)
{
	struct stream *stream =
		&merger->streams[chunk->cpu * merger->options.target_count + chunk->target];

	chunk_list_add(&stream->chunks, chunk);
	if (stream->chunks.first == chunk)
		heap_push(&merger->heap, next_record_of(merger, stream));
}

static int pass_chunk(struct merger *merger, struct stream *stream)
{
	struct chunk *chunk = chunk_list_take(&stream->chunks);
	int result = merger->options.take_chunk(merger->options.arg, chunk);

	free(chunk);
	stream->offset = 0;
	return result;
}

int merger_advance(struct merger *merger, uint64_t until_ns)
{
	int result = 0;

	while (!result && merger->heap.count && merger->heap.entries[0].key <= until_ns) {
		struct stream *stream = merger->heap.entries[0].item;
		const uint8_t *record;

		assert(stream->chunks.first); /* A stream leaves the heap with its last chunk. */
		record = stream->chunks.first->records + stream->offset;
		result = merger->options.take_record(merger->options.arg, record);
		if (result)
			break;
		stream->offset += raw_record_bytes(record);
		if (stream->offset == stream->chunks.first->totals.bytes)
			result = pass_chunk(merger, stream);
		if (stream->chunks.first)
			heap_replace_first(&merger->heap, next_record_of(merger, stream));
		else
			heap_pop(&merger->heap);
	}
	return result;
}

int merger_cut(struct merger *merger)
{
	int result = 0;

	while (merger->heap.count) {
		struct stream *stream = merger->heap.entries[--merger->heap.count].item;

		if (stream->offset && !result) {
			chunk_cut(stream->chunks.first, stream->offset);
			result = pass_chunk(merger, stream);
		}
		chunk_list_free(&stream->chunks);
	}
	return result;
}
