#include "capture/chunk.h"

#include "formats/blktrace/decode.h"

struct chunk *chunk_create(uint32_t cpu, uint32_t target, size_t capacity)
{
	struct chunk *chunk = malloc(sizeof(*chunk) + capacity);

	if (chunk)
		*chunk = (struct chunk){ .cpu = cpu, .target = target };
	return chunk;
}

void chunk_cut(struct chunk *chunk, size_t bytes)
{
	chunk->tally = (struct tally){ .bytes = bytes };
	for (size_t at = 0; at < bytes; at += own_record_bytes(chunk->records + at)) {
		struct event event = own_record_event(chunk->records + at);

		chunk->tally.events += event_is_block(&event);
		if (event.kind == EVENT_LOST)
			chunk->tally.lost += event.lost.count;
	}
}

void chunk_list_add(struct chunk_list *list, struct chunk *chunk)
{
	chunk->next = NULL;
	*(list->first ? &list->last->next : &list->first) = chunk;
	list->last = chunk;
}

struct chunk *chunk_list_take(struct chunk_list *list)
{
	struct chunk *chunk = list->first;

	if (chunk)
		list->first = chunk->next;
	return chunk;
}

void chunk_list_free(struct chunk_list *list)
{
	while (list->first)
		free(chunk_list_take(list));
}

struct event own_record_event(const uint8_t *record)
{
	struct event event;

	record_decode(record, (struct layout){ .is_big_endian = BYTE_ORDER == BIG_ENDIAN }, &event);
	return event;
}
