#include "capture/chunk.h"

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

		chunk->tally.events += !event_is_note(&event);
		if (event.action == EVENT_LOST)
			chunk->tally.lost += event.sector;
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

void chunk_list_clear(struct chunk_list *list)
{
	while (list->first)
		free(chunk_list_take(list));
}

struct event own_record_event(const uint8_t *record)
{
	uint32_t action = OWN_RECORD_FIELD(record, RECORD_AT_ACTION, uint32_t);
	struct event event = {
		.time_ns = own_record_time(record),
		.sector = OWN_RECORD_FIELD(record, RECORD_AT_SECTOR, uint64_t),
		.payload = record + RECORD_HEADER_BYTES,
		.bytes = OWN_RECORD_FIELD(record, RECORD_AT_BYTES, uint32_t),
		.categories = action >> ACTION_CATEGORY_SHIFT,
		.device = OWN_RECORD_FIELD(record, RECORD_AT_DEVICE, uint32_t),
		.pid = OWN_RECORD_FIELD(record, RECORD_AT_PID, uint32_t),
		.cpu = OWN_RECORD_FIELD(record, RECORD_AT_CPU, uint32_t),
		.sequence = OWN_RECORD_FIELD(record, RECORD_AT_SEQUENCE, uint32_t),
		.payload_bytes = OWN_RECORD_FIELD(record, RECORD_AT_PAYLOAD_BYTES, uint16_t),
		.error = OWN_RECORD_FIELD(record, RECORD_AT_ERROR, int16_t),
		.action = action & ACTION_CODE_MASK,
	};

	if (event.categories & CATEGORY_NOTIFY)
		event.action += EVENT_PROCESS - NOTE_PROCESS;
	if (event.action == EVENT_MESSAGE &&
	    lost_text_parse((const char *)event.payload, event.payload_bytes, &event.sector))
		event.action = EVENT_LOST;
	return event;
}
