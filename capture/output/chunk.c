#include "capture/output/chunk.h"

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
	chunk->totals = (struct chunk_totals){ .bytes = bytes };
	for (size_t at = 0; at < bytes; at += raw_record_bytes(chunk->records + at)) {
		struct event event = raw_record_event(chunk->records + at);

		chunk->totals.events += event_is_block(&event);
		if (event.kind == EVENT_LOST)
			chunk->totals.lost += event.lost.count;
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

struct event raw_record_event(const uint8_t *record)
{
	struct event event;

	record_decode(record, (struct record_layout){ .is_big_endian = BYTE_ORDER == BIG_ENDIAN },
		      &event);
	return event;
}
