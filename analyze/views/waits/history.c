/* Keeps the latest waits, requests and kernel notes, in rings that grow to a fixed size. */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"
#include "base/array.h"
#include "base/text.h"

#define MAX_PAST_WAITS (1 << 12) /* in each of the two rings */
#define MAX_PAST_REQUESTS (1 << 16)
#define MAX_PAST_NOTES 64
#define MIN_LONG_WAIT_NS (10 * NS_PER_MS)

/* Returns the place for a new item, or NULL without memory. */
static inline void *ring_add(struct past_ring *ring, size_t item_bytes, size_t max_items)
{
	size_t offset = ring->added % max_items * item_bytes;

	if (array_reserve(ring->items, ring->capacity, offset + item_bytes))
		return NULL;
	ring->added++;
	return ring->items + offset;
}

static inline const void *ring_item(const struct past_ring *ring, size_t item_bytes,
				    size_t max_items, uint64_t age)
{
	if (age >= MIN(ring->added, max_items))
		return NULL;
	return ring->items + (ring->added - 1 - age) % max_items * item_bytes;
}

static int add_wait(struct history *history, const struct wait *wait)
{
	struct wait *copy = ring_add(&history->waits[wait->duration_ns >= MIN_LONG_WAIT_NS],
				     sizeof(*copy), MAX_PAST_WAITS);

	if (!copy)
		return -ENOMEM;
	*copy = *wait;
	return 0;
}

/* A request with no D event, as on dm, counts as in service for all its life. */
static int add_request(struct history *history, const struct request *request)
{
	const struct bio_owner *owner = request->owner;
	struct past_request *past;

	if (request->outcome != OUTCOME_COMPLETED || !op_has_bios(request->op) || !request->sectors)
		return 0;
	past = ring_add(&history->requests, sizeof(*past), MAX_PAST_REQUESTS);
	if (!past)
		return -ENOMEM;
	*past = (struct past_request){
		.id = request->id,
		.device = request->device,
		.process = owner ? owner->process : request->process,
		.file = owner ? owner->file : NULL,
		.issued_ns = request->last_issued_ns != TIME_ABSENT ? request->last_issued_ns
								    : request_start_ns(request),
		.ended_ns = request->ended_ns,
		.sectors = request->sectors,
		.is_write = request->op == OP_WRITE,
		.is_writeback = owner && owner->process != owner->submitter,
	};
	return 0;
}

static int add_note(struct history *history, const struct kernel_note *note, int64_t time_ns)
{
	struct past_note *past = ring_add(&history->notes, sizeof(*past), MAX_PAST_NOTES);

	if (!past)
		return -ENOMEM;
	past->time_ns = time_ns;
	past->kind = note->kind;
	past->disk = note->disk;
	text_sanitize(past->text, sizeof(past->text), note->text, strlen(note->text));
	return 0;
}

int history_add(struct history *history, const struct record *record)
{
	switch (record->kind) {
	case RECORD_WAIT_ENDED:
		return add_wait(history, record->wait);
	case RECORD_REQUEST_ENDED:
		return add_request(history, record->request);
	case RECORD_KERNEL_NOTE:
		return add_note(history, record->note, record->time_ns);
	default:
		return 0;
	}
}

const struct wait *history_wait(const struct history *history, size_t ring, uint64_t age)
{
	return ring_item(&history->waits[ring], sizeof(struct wait), MAX_PAST_WAITS, age);
}

const struct past_request *history_request(const struct history *history, uint64_t age)
{
	return ring_item(&history->requests, sizeof(struct past_request), MAX_PAST_REQUESTS, age);
}

const struct past_note *history_note(const struct history *history, uint64_t age)
{
	return ring_item(&history->notes, sizeof(struct past_note), MAX_PAST_NOTES, age);
}

void history_free(struct history *history)
{
	parties_free(&history->parties);
	free(history->waits[0].items);
	free(history->waits[1].items);
	free(history->requests.items);
	free(history->notes.items);
}
