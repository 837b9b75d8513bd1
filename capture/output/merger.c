#include "capture/output/merger.h"

struct lane {
	struct chunk_list chunks;
	size_t offset;    /* of the next record in the first chunk */
	uint64_t time_ns; /* of that record */
};

struct merger {
	struct merger_options options;
	struct lane *lanes;
	struct lane **heap; /* the lanes that have chunks, the earliest first */
	size_t count;
};

struct merger *merger_create(const struct merger_options *options)
{
	size_t lane_count = options->cpu_count * options->target_count;
	struct merger *merger = calloc(1, sizeof(*merger));

	if (!merger)
		return NULL;
	merger->options = *options;
	merger->lanes = calloc(lane_count, sizeof(*merger->lanes));
	merger->heap = calloc(lane_count, sizeof(*merger->heap));
	if (merger->lanes && merger->heap)
		return merger;
	merger_free(merger);
	return NULL;
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	for (size_t i = 0; merger->heap && i < merger->count; i++)
		chunk_list_free(&merger->heap[i]->chunks);
	free(merger->heap);
	free(merger->lanes);
	free(merger);
}

static bool precedes(const struct lane *a, const struct lane *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a < b;
}

void merger_add(struct merger *merger, struct chunk *chunk)
{
	struct lane *lane =
		&merger->lanes[chunk->cpu * merger->options.target_count + chunk->target];
	size_t at;

	chunk_list_add(&lane->chunks, chunk);
	if (lane->chunks.first != chunk)
		return;
	lane->time_ns = own_record_time(chunk->records);
	for (at = merger->count++; at && precedes(lane, merger->heap[(at - 1) / 2]);
	     at = (at - 1) / 2)
		merger->heap[at] = merger->heap[(at - 1) / 2];
	merger->heap[at] = lane;
}

static void replace_earliest(struct merger *merger, struct lane *lane)
{
	struct lane **heap = merger->heap;
	size_t at = 0;

	for (size_t child = 1; child < merger->count; at = child, child = 2 * at + 1) {
		child += child + 1 < merger->count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], lane))
			break;
		heap[at] = heap[child];
	}
	heap[at] = lane;
}

static int pass_chunk(struct merger *merger, struct lane *lane)
{
	struct chunk *chunk = chunk_list_take(&lane->chunks);
	int result = merger->options.take_chunk(merger->options.owner, chunk);

	free(chunk);
	lane->offset = 0;
	return result;
}

int merger_advance(struct merger *merger, uint64_t until_ns)
{
	int result = 0;

	while (!result && merger->count && merger->heap[0]->time_ns <= until_ns) {
		struct lane *lane = merger->heap[0];
		const uint8_t *record = lane->chunks.first->records + lane->offset;

		result = merger->options.take_record(merger->options.owner, record);
		if (result)
			break;
		lane->offset += own_record_bytes(record);
		if (lane->offset == lane->chunks.first->tally.bytes)
			result = pass_chunk(merger, lane);
		if (lane->chunks.first)
			lane->time_ns = own_record_time(lane->chunks.first->records + lane->offset);
		else
			lane = merger->heap[--merger->count];
		replace_earliest(merger, lane);
	}
	return result;
}

int merger_cut(struct merger *merger)
{
	int result = 0;

	while (merger->count) {
		struct lane *lane = merger->heap[--merger->count];

		if (lane->offset && !result) {
			chunk_cut(lane->chunks.first, lane->offset);
			result = pass_chunk(merger, lane);
		}
		chunk_list_free(&lane->chunks);
	}
	return result;
}
