/* Encodes events as version 7 records in the host's byte order, for blkparse, btt and fio. */
#pragma once

#include <stddef.h>

#include "base/util.h"
#include "formats/blktrace/layout.h"
#include "formats/event.h"

/* This holds a header and whatever encoding adds to an event's payload. */
#define RECORD_ROOM_BYTES (RECORD_HEADER_BYTES + RECORD_CGROUP_BYTES + LOST_TEXT_BYTES)

/* Returns the room that record_encode() needs, which is a little more than it uses. */
static inline size_t record_room(const struct event *event)
{
	return RECORD_ROOM_BYTES + event->payload_bytes;
}

#define RECORD_PUT(target, offset, type, value)                                                    \
	memcpy((target) + (offset), &(type){ value }, sizeof(type))

static inline void record_put_header(uint8_t *target, const struct event *event, uint32_t action,
				     uint16_t payload_bytes)
{
	RECORD_PUT(target, RECORD_AT_MAGIC, uint32_t, RECORD_MAGIC | RECORD_VERSION_NARROW);
	RECORD_PUT(target, RECORD_AT_SEQUENCE, uint32_t, event->sequence);
	RECORD_PUT(target, RECORD_AT_TIME, uint64_t, event->time_ns);
	RECORD_PUT(target, RECORD_AT_SECTOR, uint64_t, event->block.sector);
	RECORD_PUT(target, RECORD_AT_BYTES, uint32_t, event->block.bytes);
	RECORD_PUT(target, RECORD_AT_ACTION, uint32_t, action);
	RECORD_PUT(target, RECORD_AT_PID, uint32_t, event->pid);
	RECORD_PUT(target, RECORD_AT_DEVICE, uint32_t, event->device);
	RECORD_PUT(target, RECORD_AT_CPU, uint32_t, event->cpu);
	RECORD_PUT(target, RECORD_AT_ERROR, int16_t, event->block.error);
	RECORD_PUT(target, RECORD_AT_PAYLOAD_BYTES, uint16_t, payload_bytes);
}

/* This is the slow path of record_encode(), for notes and for events with a cgroup id. */
uint8_t *record_encode_rare(uint8_t *target, const struct event *event);

/*
 * Writes one record into record_room() bytes at `target` and returns its end. Version 7 has no
 * place for the zone and write-zeroes categories, so they are left out. A note needs no categories,
 * and EVENT_CLOCK and EVENT_LOST need no payload.
 */
static inline uint8_t *record_encode(uint8_t *target, const struct event *event)
{
	if (unlikely(!event_is_block(event) || (event->flags & EVENT_HAS_CGROUP)))
		return record_encode_rare(target, event);
	record_put_header(target, event, event->categories << ACTION_CATEGORY_SHIFT | event->kind,
			  event->payload_bytes);
	target += RECORD_HEADER_BYTES;
	if (likely(!event->payload_bytes))
		return target;
	return mempcpy(target, event->payload, event->payload_bytes);
}
