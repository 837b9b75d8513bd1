/* What blkparse counts for a CPU, a device or a process, and the block of text that shows it. */
#pragma once

#include "base/output.h"
#include "parse/listing/fields.h"

enum tally_kind {
	TALLY_NOTHING,
	TALLY_QUEUED,
	TALLY_ISSUED,
	TALLY_REQUEUED,
	TALLY_COMPLETED,
	TALLY_MERGED,
	TALLY_UNPLUGGED,
	TALLY_TIMER_UNPLUGGED,
	TALLY_KINDS,
};

/* blkparse sums whole KiB and odd bytes apart, and its throughput weighs them differently. */
struct amount {
	uint64_t count;
	uint64_t kib;
	uint64_t odd_bytes;
};

struct tally {
	struct amount amounts[2][TALLY_KINDS][2]; /* by passthrough, kind and write */
};

static inline bool event_is_write(const struct event *event)
{
	return event->categories & CATEGORY_WRITE;
}

/* Of an event that has a line. */
static inline enum tally_kind tally_kind_of(const struct event *event)
{
	static const uint8_t kinds[BLOCK_EVENT_KINDS] = {
		[EVENT_QUEUE] = TALLY_QUEUED,      [EVENT_ISSUE] = TALLY_ISSUED,
		[EVENT_REQUEUE] = TALLY_REQUEUED,  [EVENT_COMPLETE] = TALLY_COMPLETED,
		[EVENT_BACK_MERGE] = TALLY_MERGED, [EVENT_FRONT_MERGE] = TALLY_MERGED,
		[EVENT_UNPLUG] = TALLY_UNPLUGGED,  [EVENT_UNPLUG_TIMER] = TALLY_TIMER_UNPLUGGED,
	};

	return kinds[event->kind];
}

static inline void tally_add(struct tally *tally, enum tally_kind kind, const struct event *event)
{
	struct amount *amount =
		&tally->amounts[event_is_passthrough(event)][kind][event_is_write(event)];

	amount->count++;
	amount->kib += event->block.bytes / 1024;
	amount->odd_bytes += event->block.bytes % 1024;
}

void tally_merge(struct tally *total, const struct tally *part);

/* `depths` is NULL, or the greatest read and write depth. */
void tally_print(struct output *output, const struct tally *tally, const uint32_t *depths);
/* One more line in the same columns. */
void tally_print_pair(struct output *output, const char *left, uint64_t left_value,
		      const char *right, uint64_t right_value);
