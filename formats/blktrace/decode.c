#include "formats/blktrace/decode.h"

#include "base/units.h"

/* No kernel sets these bits between the code and the categories. Bit 9 may come to mean ioprio. */
#define ACTION_UNUSED 0xfc00u
#define RECORDS_PROBED 16

static inline bool is_sound(uint64_t action, const struct event *event)
{
	size_t min_payload = action & ACTION_HAS_CGROUP ? RECORD_CGROUP_BYTES : 0;

	if (event->categories & CATEGORY_NOTIFY) {
		if (event->kind > NOTE_MESSAGE)
			return false;
		min_payload += event->kind == NOTE_CLOCK ? CLOCK_PAYLOAD_BYTES : 0;
	} else if (!event->kind || event->kind >= BLOCK_EVENT_KINDS) {
		return false;
	}
	return !(action & ACTION_UNUSED) && event->cpu < CPU_LIMIT &&
	       event->payload_bytes >= min_payload;
}

bool header_is_sound(const uint8_t *header, struct record_layout layout)
{
	struct event event;

	record_decode_header(header, layout, &event);
	return is_sound(record_action(header, layout), &event);
}

static inline void decode_note(struct record_layout layout, struct event *event)
{
	const uint8_t *payload = event->payload;

	if (event->kind == NOTE_PROCESS) {
		event->kind = EVENT_PROCESS;
	} else if (event->kind == NOTE_CLOCK) {
		event->kind = EVENT_CLOCK;
		event->clock.wall_ns = RECORD_LOAD(32, payload, layout) * NS_PER_S +
				       RECORD_LOAD(32, payload + sizeof(uint32_t), layout);
		event->payload_bytes = 0;
	} else if (lost_text_parse((const char *)payload, event->payload_bytes,
				   &event->lost.count)) {
		event->kind = EVENT_LOST;
	} else {
		event->kind = EVENT_MESSAGE;
	}
}

static inline void decode_payload(uint64_t action, struct record_layout layout, struct event *event)
{
	if (action & ACTION_HAS_CGROUP) {
		event->flags = EVENT_HAS_CGROUP;
		event->cgroup_id = RECORD_LOAD(64, event->payload, layout);
		event->payload += RECORD_CGROUP_BYTES;
		event->payload_bytes -= RECORD_CGROUP_BYTES;
	}
	if (event->categories & CATEGORY_NOTIFY)
		decode_note(layout, event);
}

bool record_decode_rest(uint64_t action, struct record_layout layout, struct event *event)
{
	if (!is_sound(action, event))
		return false;
	decode_payload(action, layout, event);
	return true;
}

void record_decode(const uint8_t *record, struct record_layout layout, struct event *event)
{
	record_decode_header(record, layout, event);
	decode_payload(record_action(record, layout), layout, event);
}

bool starts_like_record(const uint8_t *bytes, size_t length)
{
	for (uint32_t version = RECORD_VERSION_NARROW; version <= RECORD_VERSION_WIDE; version++) {
		uint8_t little[MAGIC_BYTES], big[MAGIC_BYTES];

		store_le32(little, RECORD_MAGIC | version);
		store_be32(big, RECORD_MAGIC | version);
		if (length >= MAGIC_BYTES
			    ? !memcmp(bytes, little, MAGIC_BYTES) ||
				      !memcmp(bytes, big, MAGIC_BYTES)
			    : !memcmp(bytes, little, length) || !memcmp(bytes, big, length))
			return true;
	}
	return false;
}

/* A layout scores two for each valid header in a row, and one more if it fits the bytes exactly. */
static int score(const uint8_t *bytes, size_t length, struct record_layout layout)
{
	size_t at = 0;
	int count = 0;

	for (; count < RECORDS_PROBED && at + header_bytes(layout) <= length; count++) {
		if (memcmp(bytes + at, bytes, MAGIC_BYTES) != 0 ||
		    !header_is_sound(bytes + at, layout) ||
		    !(record_action(bytes + at, layout) >> ACTION_CATEGORY_SHIFT))
			break;
		at += record_bytes(bytes + at, layout);
	}
	return 2 * count + (at == length);
}

/* Newer versions of `blkparse -d` write wide headers but keep the magic number of their input. */
struct record_layout layout_guess(const uint8_t *bytes, size_t length)
{
	bool is_big_endian = bytes[0] == RECORD_MAGIC >> 24;
	struct record_layout narrow = { is_big_endian, false }, wide = { is_big_endian, true };

	if (RECORD_LOAD(32, bytes, wide) == (RECORD_MAGIC | RECORD_VERSION_WIDE))
		return wide;
	return score(bytes, length, wide) > score(bytes, length, narrow) ? wide : narrow;
}

size_t header_find(const uint8_t *bytes, size_t length, size_t limit)
{
	for (size_t at = 0; at < limit && at + RECORD_HEADER_BYTES <= length; at++) {
		struct record_layout layout;

		if (!starts_like_record(bytes + at, MAGIC_BYTES))
			continue;
		layout = layout_guess(bytes + at, length - at);
		if (at + header_bytes(layout) <= length && header_is_sound(bytes + at, layout))
			return at;
	}
	return limit;
}
