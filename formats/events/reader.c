#include "formats/events/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/heap.h"
#include "formats/events/codec.h"

#define PAYLOAD_ROOM_BYTES (BATCH_EVENTS * sizeof(struct side_event))
#define MAX_SIDE_PAYLOAD_BYTES (sizeof(struct side_event) + MAX_SIDE_TEXT_BYTES)

struct side_lane {
	struct input *input;
	struct side_decoder *decoder;
	struct side_event next;
	bool has_end; /* its latest event was SIDE_END */
	bool is_done;
	bool is_idle; /* its next event has yet to be read, or to come through a pipe */
};

struct side_reader {
	struct source source;
	struct source *blocks;
	const struct event *next_block, *blocks_end;
	bool blocks_have_ended;
	size_t idle_count;
	uint64_t latest_ns; /* of the last batch */
	struct stack_pool pool;
	struct heap heap;
	struct warnings *warnings;

	bool has_start;
	/* This waits to be handed on, after a start that lacks files or an end that is missing. */
	struct side_event own_loss;
	const char *unfinished_name; /* of a file that has no SIDE_END */
	uint64_t lost, gaps;

	size_t payload_bytes;
	struct event events[BATCH_EVENTS];
	uint8_t payloads[PAYLOAD_ROOM_BYTES + MAX_SIDE_PAYLOAD_BYTES];
	size_t lane_count;
	struct side_lane lanes[];
};

static struct side_event rest_is_lost(const struct side_event *latest)
{
	return (struct side_event){ latest->time_ns, "", .cpu = latest->cpu, .kind = SIDE_LOST,
				    .lost.until_ns = UINT64_MAX };
}

static void give_up(struct side_lane *lane, const struct side_event *latest, int result)
{
	const struct input *input = lane->input;

	if (result == -EPROTONOSUPPORT)
		warnings_add(input->warnings, "side-stream-loss",
			     "%s is in a newer format, so its waits are not counted; a newer "
			     "ioparse can read it",
			     input->name);
	else
		warnings_add(input->warnings, "side-stream-loss",
			     "%s is %s at byte %" PRIu64 ", so later waits may be missing or look "
			     "too long; copy the file again if you can",
			     input->name, result ? "damaged" : "cut short",
			     stream_offset(input->stream));
	lane->next = rest_is_lost(latest);
	lane->is_done = true;
}

/* Returns 1 if the lane has a next event, 0 at its end, -EAGAIN for an empty pipe, or an error. */
static int advance(struct side_reader *reader, struct side_lane *lane, struct error *error)
{
	struct stream *stream = lane->input->stream;
	uint64_t time_ns = lane->next.time_ns;
	int result;

	if (lane->is_done)
		return 0;
	while (!(result = side_decode(lane->decoder, &stream->at, stream->end, &lane->next)) &&
	       !stream->ended) {
		result = stream_need(stream, stream_length(stream) + 1, error);
		if (result)
			return result;
	}
	if (likely(result > 0)) {
		lane->next.time_ns = MAX(lane->next.time_ns, time_ns);
		lane->has_end = lane->next.kind == SIDE_END;
		return 1;
	}
	if (result == -ENOMEM)
		return result;
	if (result || stream_length(stream)) {
		give_up(lane, &(struct side_event){ time_ns }, result);
		return 1;
	}
	if (!lane->has_end)
		reader->unfinished_name = lane->input->name;
	return 0;
}

static void note_start(struct side_reader *reader, const struct side_event *start)
{
	reader->has_start = true;
	if (*start->text)
		warnings_add(reader->warnings, "side-stream-partial", "%s", start->text);
	if (start->start.cpu_count <= reader->lane_count)
		return;
	warnings_add(reader->warnings, "side-stream-loss",
		     "only %zu of the capture's %u .events files are here, so waits may be missing "
		     "or look too long; copy them all",
		     reader->lane_count, start->start.cpu_count);
	reader->own_loss = rest_is_lost(start);
}

static void note_end(struct side_reader *reader, const struct side_event *latest)
{
	if (reader->gaps)
		warnings_add(
			reader->warnings, "side-stream-loss",
			"the side stream lost %s events in %s gap%s, so waits may be missing or "
			"look too long; block events are not affected, and a larger -b may help",
			reader->lost ? format_count(reader->lost).text : "some",
			format_count(reader->gaps).text, reader->gaps == 1 ? "" : "s");
	if (!reader->unfinished_name)
		return;
	warnings_add(reader->warnings, "side-stream-loss",
		     "%s has no end, as when iocap is killed, so the last waits may be missing",
		     reader->unfinished_name);
	reader->own_loss = rest_is_lost(latest);
}

static inline void put(struct side_reader *reader, struct event *target,
		       const struct side_event *side)
{
	uint8_t *payload = reader->payloads + reader->payload_bytes;
	size_t bytes = sizeof(*side) + 1;

	memcpy(payload, side, sizeof(*side));
	payload[sizeof(*side)] = '\0';
	if (*side->text)
		bytes += stpcpy((char *)payload + sizeof(*side), side->text) -
			 ((char *)payload + sizeof(*side));
	reader->payload_bytes += bytes;
	*target = (struct event){ side->time_ns,    .payload = payload,     .pid = side->thread.pid,
				  .cpu = side->cpu, .payload_bytes = bytes, .kind = side->kind };
}

static int take_side_event(struct side_reader *reader, struct event *target, struct error *error)
{
	struct heap_entry first = reader->heap.entries[0];
	struct side_lane *lane = first.item;
	int result;

	put(reader, target, &lane->next);
	if (unlikely(lane->next.kind == SIDE_START && !reader->has_start))
		note_start(reader, &lane->next);
	if (unlikely(lane->next.kind == SIDE_LOST && !lane->is_done)) {
		reader->lost += lane->next.lost.count;
		reader->gaps++;
	}
	result = advance(reader, lane, error);
	if (likely(result > 0)) {
		first.key = lane->next.time_ns;
		heap_replace_first(&reader->heap, first);
		return 0;
	}
	heap_pop(&reader->heap);
	if (result == -EAGAIN) {
		lane->is_idle = true;
		reader->idle_count++;
		return 0;
	}
	if (!reader->heap.count && !reader->idle_count)
		note_end(reader, &lane->next);
	return result;
}

/*
 * In a pipe, the side stream is sent ahead of the block events of the same time. So block events
 * never wait for it, and a side event that is late all the same counts as having just happened.
 */
static int resume_idle_lanes(struct side_reader *reader, struct error *error)
{
	for (size_t i = 0; reader->idle_count && i < reader->lane_count; i++) {
		struct side_lane *lane = &reader->lanes[i];
		int result;

		if (!lane->is_idle)
			continue;
		lane->next.time_ns = MAX(lane->next.time_ns, reader->latest_ns);
		result = advance(reader, lane, error);
		if (result == -EAGAIN && !reader->blocks_have_ended)
			continue;
		if (result < 0)
			return result;
		lane->is_idle = false;
		reader->idle_count--;
		if (result)
			heap_push(&reader->heap,
				  (struct heap_entry){ lane->next.time_ns, i, lane });
		else if (reader->has_start && !reader->heap.count && !reader->idle_count)
			note_end(reader, &lane->next);
	}
	return 0;
}

static int refill_blocks(struct side_reader *reader, struct error *error)
{
	int count = reader->blocks->read(reader->blocks, &reader->next_block, error);

	reader->blocks_end = count > 0 ? reader->next_block + count : reader->next_block;
	reader->blocks_have_ended = !count;
	return MIN(count, 0);
}

/* A batch ends where the block events' batch does, so that their payloads need no copy. */
static int read_merged(struct source *source, const struct event **events, struct error *error)
{
	struct side_reader *reader = container_of(source, struct side_reader, source);
	struct event *target = reader->events;
	int result = 0;

	if (reader->next_block == reader->blocks_end && !reader->blocks_have_ended)
		result = refill_blocks(reader, error);
	result = result ?: resume_idle_lanes(reader, error);
	reader->payload_bytes = 0;
	while (!result && target < reader->events + BATCH_EVENTS &&
	       reader->payload_bytes <= PAYLOAD_ROOM_BYTES) {
		bool has_block = reader->next_block != reader->blocks_end;

		if (unlikely(reader->own_loss.kind)) {
			put(reader, target++, &reader->own_loss);
			reader->own_loss.kind = 0;
		} else if (has_block &&
			   (!reader->heap.count ||
			    reader->next_block->time_ns <= reader->heap.entries[0].key)) {
			*target++ = *reader->next_block++;
		} else if (reader->heap.count && (has_block || reader->blocks_have_ended)) {
			result = take_side_event(reader, target++, error);
		} else {
			break;
		}
	}
	if (target > reader->events)
		reader->latest_ns = target[-1].time_ns;
	*events = reader->events;
	return result ?: (int)(target - reader->events);
}

static void free_reader(struct source *source)
{
	struct side_reader *reader = container_of(source, struct side_reader, source);

	for (size_t i = 0; i < reader->lane_count; i++)
		side_decoder_free(reader->lanes[i].decoder);
	stack_pool_free(&reader->pool);
	free(reader->heap.entries);
	free(reader);
}

int side_stream_merge(struct source **merged, struct source *blocks, struct input *inputs,
		      size_t count)
{
	struct side_reader *reader = calloc(1, sizeof(*reader) + count * sizeof(struct side_lane));
	bool has_memory;

	if (!reader)
		return -ENOMEM;
	reader->source = (struct source){ read_merged, free_reader };
	reader->blocks = blocks;
	reader->warnings = inputs[0].warnings;
	reader->lane_count = reader->idle_count = count;
	reader->heap.entries = calloc(count, sizeof(struct heap_entry));
	has_memory = reader->heap.entries;
	for (size_t i = 0; i < count; i++) {
		reader->lanes[i] =
			(struct side_lane){ &inputs[i], side_decoder_create(&reader->pool),
					    .is_idle = true };
		has_memory = has_memory && reader->lanes[i].decoder;
	}
	if (!has_memory) {
		free_reader(&reader->source);
		return -ENOMEM;
	}
	*merged = &reader->source;
	return 0;
}
