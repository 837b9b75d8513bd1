/* blktrace's records on disk: a header, then a payload, with no padding between records. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_MAGIC 0x65617400u /* the low byte holds the version */
#define RECORD_VERSION_NARROW 7
#define RECORD_VERSION_WIDE 8

#define RECORD_HEADER_BYTES 48
#define WIDE_HEADER_BYTES 64
#define RECORD_CGROUP_BYTES 8

/* Where the fields lie. The wide header has a 64-bit action, which displaces the later ones. */
enum record_offset {
	RECORD_AT_MAGIC = 0,
	RECORD_AT_SEQUENCE = 4,
	RECORD_AT_TIME = 8,
	RECORD_AT_SECTOR = 16,
	RECORD_AT_BYTES = 24,
	RECORD_AT_ACTION = 28,
	RECORD_AT_PID = 32,
	RECORD_AT_DEVICE = 36,
	RECORD_AT_CPU = 40,
	RECORD_AT_ERROR = 44,
	RECORD_AT_PAYLOAD_BYTES = 46,

	WIDE_AT_PID = 28,
	WIDE_AT_ACTION = 32,
	WIDE_SHIFT = 4, /* of the device and all that follows it */
};

/* The parts of the action field. */
#define ACTION_CODE_MASK 0xffu
#define ACTION_HAS_CGROUP 0x100u
#define ACTION_CATEGORY_SHIFT 16

/* The codes of records in the notify category. */
enum note_code {
	NOTE_PROCESS,
	NOTE_CLOCK,
	NOTE_MESSAGE,
};

#define CLOCK_PAYLOAD_BYTES 8 /* 32-bit seconds and nanoseconds, in the header's byte order */

/*
 * blktrace's format has no record for lost events, so they are stored as a message that every tool
 * can show: "iocap: lost 12 events", or "iocap: lost events" when the number is unknown.
 */
#define LOST_TEXT_BYTES 40

/* A count of 0 means unknown. Returns the length of the text, which is not terminated. */
size_t lost_text_format(char text[LOST_TEXT_BYTES], uint64_t count);
/* Tells whether the message is such a text. Sets `count` only if so. */
bool lost_text_parse(const char *text, size_t length, uint64_t *count);
