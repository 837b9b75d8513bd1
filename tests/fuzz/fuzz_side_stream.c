/* Any bytes as the files of a side stream must give events in time order, which encode again. */
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/events/codec.h"
#include "formats/events/reader.h"
#include "formats/trace/private.h"
#include "tests/fuzz/fuzz.h"

#define FILES 2
/* A few compressed bytes can hold any number of events. */
#define MAX_EVENTS 100000

struct round_trip {
	struct side_encoder *encoder;
	struct side_decoder *decoder;
	uint64_t time_ns;
};

static int read_nothing(struct source *source, const struct event **events, struct error *error)
{
	(void)source, (void)events, (void)error;
	return 0;
}

static void check(struct round_trip *trip, const struct event *event)
{
	static uint8_t bytes[MAX_ENCODED_EVENT_BYTES];
	struct side_event side = side_event_of(event), again;
	const uint8_t *at = bytes, *end = side_encode(trip->encoder, bytes, &side);
	int result = side_decode(trip->decoder, &at, end, &again);

	assert(side.kind == event->kind && event_is_side(event) && side.kind < SIDE_KIND_LIMIT);
	assert(side.time_ns >= trip->time_ns && side.cpu < CPU_LIMIT);
	assert(sizeof(side) + strlen(side.text) + 1 == event->payload_bytes);
	assert(result == 1 && at == end && again.time_ns == side.time_ns &&
	       again.kind == side.kind);
	assert(again.thread.pid == side.thread.pid && !strcmp(again.text, side.text));
	assert(side.kind != SIDE_SUBMISSION || side.submission.stack);
	trip->time_ns = side.time_ns;
}

static void read_all(struct source *merged)
{
	struct stack_pool pool = { 0 };
	struct round_trip trip = { side_encoder_create(), side_decoder_create(&pool) };
	const struct event *events;
	struct error error;
	int count, total = 0;

	for (; total < MAX_EVENTS && (count = merged->read(merged, &events, &error)) > 0;
	     total += count)
		for (int i = 0; i < count; i++)
			check(&trip, &events[i]);
	/* Damage is a warning. Only a zstd window that is past the limit is a failure. */
	assert(count >= 0 || (count == -ENOMEM && strstr(error.message, "zstd window")));
	side_encoder_free(trip.encoder);
	side_decoder_free(trip.decoder);
	stack_pool_free(&pool);
}

/* The second file begins at the second header. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *second = size ? memmem(data + 1, size - 1, "\16\0\1iocap", 8) : NULL;
	size_t first_size = second ? (size_t)(second - data) : size;
	int descriptors[FILES] = { fuzz_file("", data, first_size),
				   fuzz_file("", data + first_size, size - first_size) };
	struct source blocks = { read_nothing }, *merged = NULL;
	struct pipe_wait pipe_wait = { 0 };
	struct warnings warnings = { 0 };
	struct input inputs[FILES];
	char paths[FILES][32];
	struct error error;
	int result = 0;

	for (int i = 0; i < FILES; i++) {
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", descriptors[i]);
		inputs[i] = (struct input){ paths[i], &warnings, &pipe_wait, 256 };
		result = result ?: input_open_stream(&inputs[i], paths[i], &error);
	}
	if (!result && !side_stream_merge(&merged, &blocks, inputs, FILES))
		read_all(merged);
	source_free(merged);
	for (int i = 0; i < FILES; i++) {
		input_free(&inputs[i]);
		close(descriptors[i]);
	}
	return 0;
}
