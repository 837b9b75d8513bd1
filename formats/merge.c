/*
 * Merges sources by time. Among equal times blkparse prefers the file that it read from last, so
 * each event that is taken gives its file a lower rank than any before. Process and clock notes
 * leave the rank alone, because blkparse reads past them.
 */
#include <stdlib.h>

#include "base/heap.h"
#include "formats/input.h"

#define PAYLOAD_ROOM_BYTES (32 * 1024)

struct merge_input {
	struct source *source;
	const struct event *next, *end;
	bool has_had_event;
};

struct merge {
	struct source source;
	struct merge_input *inputs;
	size_t input_count, inputs_begun;
	struct heap heap;
	uint64_t next_rank;
	size_t payload_bytes;
	struct event events[BATCH_EVENTS];
	/* Payloads are copied, as a refill overwrites them. The batch ends when this is full. */
	uint8_t payloads[PAYLOAD_ROOM_BYTES + UINT16_MAX];
};

static bool has_event(const struct event *event, const struct event *end)
{
	while (event < end && !event_starts_clock(event))
		event++;
	return event < end;
}

static uint64_t next_event_ns(const struct merge_input *input)
{
	for (const struct event *event = input->next; event < input->end; event++)
		if (event_starts_clock(event))
			return event->time_ns;
	return UINT64_MAX;
}

static int refill(struct merge_input *input, struct error *error)
{
	int count = input->source->read(input->source, &input->next, error);

	input->end = count > 0 ? input->next + count : input->next;
	input->has_had_event = input->has_had_event || next_event_ns(input) != UINT64_MAX;
	return count;
}

/*
 * Tools that rewrite traces put all notes first, whatever their times. So a note sorts no later
 * than the event after it, and first of all if its file has had no event yet.
 */
static uint64_t note_sort_time_ns(const struct merge_input *input)
{
	uint64_t event_ns = next_event_ns(input);

	if (event_ns == UINT64_MAX && !input->has_had_event)
		return 0;
	return MIN(input->next->time_ns, event_ns);
}

static inline uint64_t sort_time_ns(const struct merge_input *input)
{
	return likely(event_starts_clock(input->next)) ? input->next->time_ns
						       : note_sort_time_ns(input);
}

/* At the start blkparse ranks later files first, but keeps the earliest file ahead of its ties. */
static void rank_inputs(struct merge *merge)
{
	struct heap *heap = &merge->heap;
	struct heap_entry *leader = NULL;
	size_t count = 0;

	for (struct merge_input *input = merge->inputs; input < merge->inputs + merge->input_count;
	     input++) {
		struct heap_entry *entry = &heap->entries[count];

		if (input->next == input->end)
			continue;
		*entry = (struct heap_entry){ sort_time_ns(input), merge->next_rank--, input };
		if (!leader || next_event_ns(input) < next_event_ns(leader->item))
			leader = entry;
		else if (next_event_ns(input) == next_event_ns(leader->item))
			leader->rank = merge->next_rank--;
		count++;
	}
	while (heap->count < count)
		heap_push(heap, heap->entries[heap->count]);
}

static int begin(struct merge *merge, struct error *error)
{
	for (; merge->inputs_begun < merge->input_count; merge->inputs_begun++) {
		int result = refill(&merge->inputs[merge->inputs_begun], error);

		if (result < 0)
			return result;
	}
	rank_inputs(merge);
	return 0;
}

/* Copies the first input's events until another's are earlier. Returns the batch's new end. */
static inline struct event *copy_run(struct merge *merge, struct event *target)
{
	struct heap_entry *entry = merge->heap.entries;
	struct merge_input *input = entry->item;
	const struct event *event = input->next;
	const struct event *end =
		event + MIN(input->end - event, merge->events + BATCH_EVENTS - target);
	uint64_t until_ns = heap_second_key(&merge->heap), rank = entry->rank;

	do {
		*target = *event;
		if (unlikely(event->payload_bytes)) {
			uint8_t *copy = merge->payloads + merge->payload_bytes;

			target->payload = memcpy(copy, event->payload, event->payload_bytes);
			merge->payload_bytes += event->payload_bytes;
			if (unlikely(merge->payload_bytes > PAYLOAD_ROOM_BYTES))
				end = event + 1;
		}
		target++;
	} while (++event < end && event->time_ns < until_ns);
	if (likely(event_starts_clock(event - 1)) || has_event(input->next, event))
		rank = merge->next_rank;
	merge->next_rank--;
	input->next = event;
	if (likely(event < input->end))
		heap_replace_first(&merge->heap,
				   (struct heap_entry){ sort_time_ns(input), rank, input });
	else
		entry->rank = rank;
	return target;
}

/* An input whose batch is used up stays first in the heap until its next time is known. */
static int refill_first(struct merge *merge, struct error *error)
{
	struct heap_entry *entry = merge->heap.entries;
	struct merge_input *input = entry->item;
	int result = refill(input, error);

	if (result > 0)
		heap_replace_first(&merge->heap,
				   (struct heap_entry){ sort_time_ns(input), entry->rank, input });
	else if (!result)
		heap_pop(&merge->heap);
	return MIN(result, 0);
}

static int read_merged(struct source *source, const struct event **events, struct error *error)
{
	struct merge *merge = container_of(source, struct merge, source);
	struct event *end = merge->events;
	int result = merge->inputs_begun < merge->input_count ? begin(merge, error) : 0;

	merge->payload_bytes = 0;
	while (!result && merge->heap.count && end < merge->events + BATCH_EVENTS &&
	       merge->payload_bytes <= PAYLOAD_ROOM_BYTES) {
		const struct merge_input *input = merge->heap.entries->item;

		if (unlikely(input->next == input->end))
			result = refill_first(merge, error);
		else
			end = copy_run(merge, end);
	}
	if (result && (result != -EAGAIN || end == merge->events))
		return result;
	*events = merge->events;
	return end - merge->events;
}

static void free_merge(struct source *source)
{
	struct merge *merge = container_of(source, struct merge, source);

	free(merge->inputs);
	free(merge->heap.entries);
	free(merge);
}

int merge_sources(struct source **merged, struct source *const *sources, size_t count)
{
	struct merge *merge = calloc(1, sizeof(*merge));

	if (!merge)
		return -ENOMEM;
	merge->source = (struct source){ read_merged, free_merge };
	merge->next_rank = UINT64_MAX;
	merge->input_count = count;
	merge->inputs = calloc(count + 1, sizeof(*merge->inputs));
	merge->heap.entries = calloc(count + 1, sizeof(*merge->heap.entries));
	if (!merge->inputs || !merge->heap.entries) {
		free_merge(&merge->source);
		return -ENOMEM;
	}
	for (size_t i = 0; i < count; i++)
		merge->inputs[i].source = sources[i];
	*merged = &merge->source;
	return 0;
}
