/* blktrace's records on disk: a header, then a payload, with no padding between records. */
#pragma once

#define RECORD_MAGIC 0x65617400u /* the low byte holds the version */
#define RECORD_VERSION_NARROW 7
#define RECORD_VERSION_WIDE 8

#define RECORD_HEADER_BYTES 48
#define WIDE_HEADER_BYTES 64
#define RECORD_CGROUP_BYTES 8
#define RECORD_MAX_BYTES (WIDE_HEADER_BYTES + 0xffff)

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
