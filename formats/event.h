/* The one event type that readers produce, writers store and everything else consumes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

#define PROCESS_NAME_BYTES 16

/* Every kind below this is a block event, under its code on disk. Readers pass unknown ones on. */
#define BLOCK_EVENT_KINDS 32

enum event_kind {
	EVENT_QUEUE = 1,         /* Q */
	EVENT_BACK_MERGE = 2,    /* M */
	EVENT_FRONT_MERGE = 3,   /* F */
	EVENT_GET_REQUEST = 4,   /* G */
	EVENT_SLEEP = 5,         /* S */
	EVENT_REQUEUE = 6,       /* R */
	EVENT_ISSUE = 7,         /* D */
	EVENT_COMPLETE = 8,      /* C */
	EVENT_PLUG = 9,          /* P */
	EVENT_UNPLUG = 10,       /* U */
	EVENT_UNPLUG_TIMER = 11, /* UT */
	EVENT_INSERT = 12,       /* I */
	EVENT_SPLIT = 13,        /* X */
	EVENT_BOUNCE = 14,       /* B */
	EVENT_REMAP = 15,        /* A */
	EVENT_ABORT = 16,
	EVENT_DRIVER_DATA = 17,
	EVENT_ZONE_PLUG = 18,
	EVENT_ZONE_UNPLUG = 19,

	/* These are the notes that blktrace's files hold among the block events. */
	EVENT_MESSAGE = BLOCK_EVENT_KINDS, /* The payload is unterminated text. */
	/*
	 * Events of `cpu` are missing between its previous event and this one, on any device. On
	 * disk this is a message. The payload is its text, or empty if the source had none.
	 */
	EVENT_LOST,
	EVENT_PROCESS, /* The payload is the name of thread `pid`, perhaps unterminated. */
	EVENT_CLOCK,

	/*
	 * Kinds from here on have no place in blktrace's files. They do not move time zero, and
	 * whoever does not know one skips it.
	 */
	EVENT_FIRST_SIDE_KIND,
};

/* The bits that blktrace's masks select, unshifted. */
enum event_category {
	CATEGORY_READ = 1 << 0,
	CATEGORY_WRITE = 1 << 1,
	CATEGORY_FLUSH = 1 << 2,
	CATEGORY_SYNC = 1 << 3,
	CATEGORY_QUEUE = 1 << 4,
	CATEGORY_REQUEUE = 1 << 5,
	CATEGORY_ISSUE = 1 << 6,
	CATEGORY_COMPLETE = 1 << 7,
	CATEGORY_FS = 1 << 8, /* set on events of a request, never on those of a bio */
	CATEGORY_PC = 1 << 9, /* a passthrough command */
	CATEGORY_NOTIFY = 1 << 10,
	CATEGORY_AHEAD = 1 << 11,
	CATEGORY_META = 1 << 12,
	CATEGORY_DISCARD = 1 << 13,
	CATEGORY_DRIVER_DATA = 1 << 14,
	CATEGORY_FUA = 1 << 15,
	CATEGORY_ZONE_APPEND = 1 << 16,
	CATEGORY_ZONE_RESET = 1 << 17,
	CATEGORY_ZONE_RESET_ALL = 1 << 18,
	CATEGORY_ZONE_FINISH = 1 << 19,
	CATEGORY_ZONE_OPEN = 1 << 20,
	CATEGORY_ZONE_CLOSE = 1 << 21,
	CATEGORY_WRITE_ZEROES = 1 << 22,
};

enum event_flag {
	EVENT_HAS_CGROUP = 1 << 0,
	/* blkparse's text does not say whether an M, C or A is a bio's or a request's. */
	EVENT_FS_UNKNOWN = 1 << 1,
	/* The source has no sequence numbers, so the reader counted. */
	EVENT_SEQUENCE_MADE_UP = 1 << 2,
	/* The source has no Q, and gives the D the pid of the thread that submitted the I/O. */
	EVENT_BY_SUBMITTER = 1 << 3,
};

struct block_body {
	uint64_t sector;
	uint32_t bytes;
	int16_t error; /* a negative errno */
};

struct clock_body {
	uint64_t wall_ns; /* the wall clock at the event's time, since 1970 */
};

struct lost_body {
	uint64_t count; /* 0 if unknown */
};

struct event {
	uint64_t time_ns; /* on the trace's own clock */
	/* `kind` says which body holds. What does not fit here goes in the payload. */
	union {
		struct block_body block;
		struct clock_body clock;
		struct lost_body lost;
	};
	uint64_t cgroup_id;
	const uint8_t *payload; /* as on disk, less the cgroup id; owned by the event's source */
	/* Notes have these three as well, because blktrace files them by device. */
	uint32_t categories; /* enum event_category */
	uint32_t device;     /* see device_number() */
	uint32_t sequence;
	uint32_t pid; /* the thread that was running */
	uint32_t cpu;
	uint16_t payload_bytes;
	uint8_t kind;  /* enum event_kind */
	uint8_t flags; /* enum event_flag */
};

_Static_assert(sizeof(struct event) <= 64, "an event must fit a cache line");

static inline bool event_is_block(const struct event *event)
{
	return event->kind < BLOCK_EVENT_KINDS;
}

static inline bool event_is_side(const struct event *event)
{
	return event->kind >= EVENT_FIRST_SIDE_KIND;
}

/* Time zero is the time of the first event for which this holds. */
static inline bool event_starts_clock(const struct event *event)
{
	return event->kind <= EVENT_LOST;
}

/* The kernel's encoding, which is not that of dev_t. */
static inline uint32_t device_number(uint32_t major, uint32_t minor)
{
	return major << 20 | minor;
}

static inline uint32_t device_major(uint32_t device)
{
	return device >> 20;
}

static inline uint32_t device_minor(uint32_t device)
{
	return device & 0xfffff;
}

/* The payload of X (where the remainder starts, cut to 32 bits) and of U (a request count). */
#define NUMBER_PAYLOAD_BYTES 8

static inline uint64_t event_payload_number(const struct event *event)
{
	return event->payload_bytes >= NUMBER_PAYLOAD_BYTES ? load_be64(event->payload) : 0;
}

/* The payload of A. The event's own sector and bytes describe the target. */
#define REMAP_PAYLOAD_BYTES 16

struct remap {
	uint32_t from_device;
	uint32_t to_device;
	uint64_t from_sector;
};

/* Zeroed if the payload is too short. */
static inline struct remap event_remap(const struct event *event)
{
	const uint8_t *payload = event->payload;

	if (event->payload_bytes < REMAP_PAYLOAD_BYTES)
		return (struct remap){ 0 };
	return (struct remap){ load_be32(payload), load_be32(payload + 4), load_be64(payload + 8) };
}

static inline void remap_store(uint8_t payload[REMAP_PAYLOAD_BYTES], struct remap remap)
{
	store_be32(payload, remap.from_device);
	store_be32(payload + 4, remap.to_device);
	store_be64(payload + 8, remap.from_sector);
}
