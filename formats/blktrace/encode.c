#include "formats/blktrace/encode.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

static uint32_t stored_action(const struct event *event)
{
	uint32_t note = (event->categories | CATEGORY_NOTIFY) << ACTION_CATEGORY_SHIFT;

	switch (event->kind) {
	case EVENT_PROCESS:
		return note | NOTE_PROCESS;
	case EVENT_CLOCK:
		return note | NOTE_CLOCK;
	case EVENT_MESSAGE:
	case EVENT_LOST:
		return note | NOTE_MESSAGE;
	default:
		return event->categories << ACTION_CATEGORY_SHIFT | event->kind;
	}
}

static uint8_t *put_payload(uint8_t *target, const struct event *event, size_t max_bytes)
{
	size_t length = MIN(event->payload_bytes, max_bytes);

	if (event->kind == EVENT_CLOCK) {
		RECORD_PUT(target, 0, uint32_t, event->clock.wall_ns / NS_PER_S);
		RECORD_PUT(target, sizeof(uint32_t), uint32_t, event->clock.wall_ns % NS_PER_S);
		return target + CLOCK_PAYLOAD_BYTES;
	}
	if (event->kind == EVENT_LOST)
		return target + lost_text_format((char *)target, event->lost.count);
	if (length)
		memcpy(target, event->payload, length);
	/* Other tools expect the kernel's padded name. */
	while (event->kind == EVENT_PROCESS && length < PROCESS_NAME_BYTES)
		target[length++] = '\0';
	return target + length;
}

uint8_t *record_encode_rare(uint8_t *target, const struct event *event)
{
	uint8_t *payload = target + RECORD_HEADER_BYTES, *end = payload;
	uint32_t action = stored_action(event);
	struct event header = *event;

	if (event_is_side(event))
		return target;
	if (event->flags & EVENT_HAS_CGROUP) {
		action |= ACTION_HAS_CGROUP;
		end = mempcpy(end, &event->cgroup_id, RECORD_CGROUP_BYTES);
	}
	end = put_payload(end, event, UINT16_MAX - (end - payload));
	if (event->kind == EVENT_CLOCK || event->kind == EVENT_LOST)
		header.block.sector = 0;
	record_put_header(target, &header, action, end - payload);
	return end;
}

#define LOST_PREFIX "iocap: lost "

size_t lost_text_format(char text[LOST_TEXT_BYTES], uint64_t count)
{
	if (!count)
		return snprintf(text, LOST_TEXT_BYTES, LOST_PREFIX "events");
	return snprintf(text, LOST_TEXT_BYTES, LOST_PREFIX "%" PRIu64 " events", count);
}

bool lost_text_parse(const char *text, size_t length, uint64_t *count)
{
	char expected[LOST_TEXT_BYTES];
	uint64_t number = 0;

	if (length < strlen(LOST_PREFIX) || memcmp(text, LOST_PREFIX, strlen(LOST_PREFIX)) != 0)
		return false;
	for (size_t at = strlen(LOST_PREFIX); at < length && isdigit((unsigned char)text[at]); at++)
		number = number * 10 + (text[at] - '0');
	if (lost_text_format(expected, number) != length || memcmp(text, expected, length) != 0)
		return false;
	*count = number;
	return true;
}
