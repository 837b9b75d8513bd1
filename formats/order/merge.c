/*
 * Among equal times blkparse takes the file that it took from most recently, so each turn gives a
 * file a lower rank than all before. Process and clock notes are not turns: it reads past them.
 */
#include <stdlib.h>

#include "formats/order/heap.h"
#include "formats/order/order.h"

#define PAYLOAD_ROOM_BYTES (32 * 1024)

struct lane {
	struct source *source;
	const struct event *next, *end;
	bool has_had_event;
};

struct merge {
	struct source source;
	struct lane *lanes;
	size_t lane_count, lanes_begun;
	struct heap heap;
	uint64_t next_rank;
	size_t payload_bytes;
	struct event events[BATCH_EVENTS];
	/* A refill ends a lane's own payloads. The event that passes the room ends a batch. */
	uint8_t payloads[PAYLOAD_ROOM_BYTES + UINT16_MAX];
};

static uint64_t first_turn_ns(const struct lane *lane)
{
	for (const struct event *event = lane->next; event < lane->end; event++)
		if (event_starts_clock(event))
			return event->time_ns;
	return UINT64_MAX;
}

static int refill(struct lane *lane, struct error *error)
{
	int count = lane->source->read(lane->source, &lane->next, error);

	lane->end = count > 0 ? lane->next + count : lane->next;
	lane->has_had_event = lane->has_had_event || first_turn_ns(lane) != UINT64_MAX;
	return count;
}

/*
 * Tools that rewrite traces put all notes first, so a note is due no later than the event after
 * it, and at once if its file has shown none yet.
 */
static uint64_t note_due_ns(const struct lane *lane)
{
	uint64_t turn_ns = first_turn_ns(lane);

	if (turn_ns == UINT64_MAX && !lane->has_had_event)
		return 0;
	return MIN(lane->next->time_ns, turn_ns);
}

static inline uint64_t due_ns(const struct lane *lane)
{
	return likely(event_starts_clock(lane->next)) ? lane->next->time_ns : note_due_ns(lane);
}

/* At the start later files come first, but none displaces a file that leads with an equal time. */
static void rank_lanes(struct merge *merge)
{
	struct heap *heap = &merge->heap;
	struct due *leader = NULL;
	size_t count = 0;

	for (struct lane *lane = merge->lanes; lane < merge->lanes + merge->lane_count; lane++) {
		struct due *due = &heap->slots[count];

		if (lane->next == lane->end)
			continue;
		*due = (struct due){ due_ns(lane), merge->next_rank--, lane };
		if (!leader || first_turn_ns(lane) < first_turn_ns(leader->item))
			leader = due;
		else if (first_turn_ns(lane) == first_turn_ns(leader->item))
			leader->rank = merge->next_rank--;
		count++;
	}
	while (heap->count < count)
		heap_push(heap, heap->slots[heap->count]);
}

static int begin(struct merge *merge, struct error *error)
{
	for (; merge->lanes_begun < merge->lane_count; merge->lanes_begun++) {
		int result = refill(&merge->lanes[merge->lanes_begun], error);

		if (result < 0)
			return result;
	}
	rank_lanes(merge);
	return 0;
}

/* Copies the first lane's events until another's are due. Returns the new end of the batch. */
static inline struct event *take_turn(struct merge *merge, struct event *target)
{
	struct due *due = merge->heap.slots;
	struct lane *lane = due->item;
	const struct event *event = lane->next;
	const struct event *end =
		event + MIN(lane->end - event, merge->events + BATCH_EVENTS - target);
	uint64_t until_ns = heap_second_time(&merge->heap), rank = due->rank;

	do {
		*target = *event;
		rank = event_starts_clock(event) ? merge->next_rank : rank;
		if (event->payload_bytes) {
			uint8_t *copy = merge->payloads + merge->payload_bytes;

			target->payload = memcpy(copy, event->payload, event->payload_bytes);
			merge->payload_bytes += event->payload_bytes;
			if (unlikely(merge->payload_bytes > PAYLOAD_ROOM_BYTES))
				end = event + 1;
		}
		target++;
	} while (++event < end && event->time_ns < until_ns);
	merge->next_rank--;
	lane->next = event;
	if (likely(event < lane->end))
		heap_replace_first(&merge->heap, (struct due){ due_ns(lane), rank, lane });
	else
		due->rank = rank;
	return target;
}

/* A lane that has run dry stays first in the heap until it is known what it holds next. */
static int refill_first(struct merge *merge, struct error *error)
{
	struct due *due = merge->heap.slots;
	struct lane *lane = due->item;
	int result = refill(lane, error);

	if (result > 0)
		heap_replace_first(&merge->heap, (struct due){ due_ns(lane), due->rank, lane });
	else if (!result)
		heap_pop(&merge->heap);
	return MIN(result, 0);
}

static int read_merged(struct source *source, const struct event **events, struct error *error)
{
	struct merge *merge = container_of(source, struct merge, source);
	struct event *end = merge->events;
	int result = merge->lanes_begun < merge->lane_count ? begin(merge, error) : 0;

	merge->payload_bytes = 0;
	while (!result && merge->heap.count && end < merge->events + BATCH_EVENTS &&
	       merge->payload_bytes <= PAYLOAD_ROOM_BYTES) {
		const struct lane *lane = merge->heap.slots->item;

		if (unlikely(lane->next == lane->end))
			result = refill_first(merge, error);
		else
			end = take_turn(merge, end);
	}
	if (result && (result != -EAGAIN || end == merge->events))
		return result;
	*events = merge->events;
	return end - merge->events;
}

static void close_merge(struct source *source)
{
	struct merge *merge = container_of(source, struct merge, source);

	free(merge->lanes);
	free(merge->heap.slots);
	free(merge);
}

int merge_sources(struct source **merged, struct source *const *sources, size_t count)
{
	struct merge *merge = calloc(1, sizeof(*merge));

	if (!merge)
		return -ENOMEM;
	merge->source = (struct source){ read_merged, close_merge };
	merge->next_rank = UINT64_MAX;
	merge->lane_count = count;
	merge->lanes = calloc(count + 1, sizeof(*merge->lanes));
	merge->heap.slots = calloc(count + 1, sizeof(*merge->heap.slots));
	if (!merge->lanes || !merge->heap.slots) {
		close_merge(&merge->source);
		return -ENOMEM;
	}
	for (size_t i = 0; i < count; i++)
		merge->lanes[i].source = sources[i];
	*merged = &merge->source;
	return 0;
}
