#include "capture/flight/ring.h"

#include <errno.h>

static void unref(struct ring_block *block)
{
	if (!--block->references)
		free(block);
}

void dropped_names_add(struct dropped_name names[RING_NAME_SLOTS], const struct event *event)
{
	struct dropped_name *slot = &names[event->pid % RING_NAME_SLOTS];

	if (event->kind != EVENT_PROCESS)
		return;
	*slot = (struct dropped_name){ event->pid, true };
	memcpy(slot->name, event->payload, PROCESS_NAME_BYTES);
}

static void add_spare(struct ring *ring, struct ring_block *block)
{
	block->next = ring->spare;
	ring->spare = block;
}

static struct ring_block *take_block(struct ring *ring)
{
	struct ring_block *block = ring->spare;

	if (!block)
		return malloc(sizeof(*block));
	ring->spare = block->next;
	return block;
}

int ring_reserve(struct ring *ring)
{
	for (uint64_t i = 0; i < ring->max_bytes / CHUNK_BYTES; i++) {
		struct ring_block *block = malloc(sizeof(*block));

		if (!block)
			return -ENOMEM;
		/* The kernel provides a page only once it is written to. */
		explicit_bzero(block, sizeof(*block));
		add_spare(ring, block);
	}
	return 0;
}

static void drop_oldest(struct ring *ring)
{
	struct ring_block *block = ring->oldest;

	for (size_t at = 0; at < block->bytes; at += raw_record_bytes(block->records + at)) {
		struct event event = raw_record_event(block->records + at);

		dropped_names_add(ring->names, &event);
	}
	ring->oldest = block->next;
	ring->count--;
	if (block->references == 1)
		add_spare(ring, block);
	else
		unref(block);
}

static bool needs_block(const struct ring *ring, const uint8_t *record)
{
	return !ring->count || ring->newest->bytes + raw_record_bytes(record) > CHUNK_BYTES;
}

bool ring_is_full_for(const struct ring *ring, const uint8_t *record)
{
	return needs_block(ring, record) && ring->count >= MAX(ring->max_bytes / CHUNK_BYTES, 1);
}

int ring_add(struct ring *ring, const uint8_t *record)
{
	struct ring_block *block = ring->newest;

	if (ring_is_full_for(ring, record))
		drop_oldest(ring);
	if (needs_block(ring, record)) {
		block = take_block(ring);
		if (!block)
			return -ENOMEM;
		block->next = NULL;
		block->bytes = 0;
		atomic_init(&block->references, 1);
		*(ring->count++ ? &ring->newest->next : &ring->oldest) = block;
		ring->newest = block;
	}
	memcpy(block->records + block->bytes, record, raw_record_bytes(record));
	block->bytes += raw_record_bytes(record);
	return 0;
}

static void unref_all(struct ring_block *block, size_t count)
{
	while (count--) {
		struct ring_block *next = count ? block->next : NULL;

		unref(block);
		block = next;
	}
}

void ring_free(struct ring *ring)
{
	while (ring->spare)
		free(take_block(ring));
	unref_all(ring->oldest, ring->count);
	ring->count = 0;
}

void ring_take_snapshot(const struct ring *ring, struct ring_snapshot *snapshot)
{
	snapshot->oldest = ring->oldest;
	snapshot->count = ring->count;
	snapshot->newest_bytes = ring->count ? ring->newest->bytes : 0;
	memcpy(snapshot->names, ring->names, sizeof(ring->names));
	for (struct ring_block *block = ring->oldest; block; block = block->next)
		block->references++;
}

/* The ring may be adding to the newest block, so its length and link are not read. */
int ring_snapshot_walk(const struct ring_snapshot *snapshot,
		       int (*visit)(void *arg, const uint8_t *record), void *arg)
{
	const struct ring_block *block = NULL;
	int result = 0;

	for (size_t i = 0; !result && i < snapshot->count; i++) {
		size_t bytes;

		block = i ? block->next : snapshot->oldest;
		bytes = i + 1 < snapshot->count ? block->bytes : snapshot->newest_bytes;
		for (size_t at = 0; !result && at < bytes;
		     at += raw_record_bytes(block->records + at))
			result = visit(arg, block->records + at);
	}
	return result;
}

void ring_snapshot_free(struct ring_snapshot *snapshot)
{
	unref_all(snapshot->oldest, snapshot->count);
	snapshot->count = 0;
}
