/* Turns side events into the bytes of the side stream, and back. */
#pragma once

#include "base/map.h"
#include "base/util.h"
#include "formats/events/side_event.h"

#define SIDE_STREAM_SUFFIX ".events"
#define SIDE_STREAM_VERSION 1
/* One event may bring a new stack, with all of its names, and three texts. */
#define MAX_ENCODED_EVENT_BYTES (22 * 1024)

/* A pool holds one copy of each stack, function name and cgroup path. A zeroed pool is empty. */
struct stack_pool {
	struct string_pool names;
	struct map stacks;
};

/* Adds one frame to the hash of a stack. */
static inline uint64_t hash_frame(uint64_t hash, uint64_t frame)
{
	hash = (hash ^ frame) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* The frames must be the pool's own names. Returns NULL without memory. */
const struct stack *stack_pool_add(struct stack_pool *pool, const char *const *frames,
				   size_t depth);
void stack_pool_free(struct stack_pool *pool);

/*
 * An encoder writes one stream, which may hold the events of any CPUs. The stream begins with the
 * first event. Streams that are joined end to end are a stream too.
 */
struct side_encoder;

struct side_encoder *side_encoder_create(void);
void side_encoder_free(struct side_encoder *encoder);

/*
 * Writes at most MAX_ENCODED_EVENT_BYTES and returns their end, or NULL without memory. Events must
 * come in time order. Their stacks and cgroups must come from a pool that outlives the encoder.
 */
uint8_t *side_encode(struct side_encoder *encoder, uint8_t *target, const struct side_event *event);

struct side_decoder;

/* The pool must outlive every use of the events. Decoders on one thread may share it. */
struct side_decoder *side_decoder_create(struct stack_pool *pool);
void side_decoder_free(struct side_decoder *decoder);

/*
 * Decodes up to the next event and moves `at` past it. The event's text lasts until the next call.
 * Returns 1, or 0 if no whole event is left. Damage gives -EBADMSG, and a version that is too new
 * gives -EPROTONOSUPPORT. Both leave `at` on the record, and the decoder is then of no more use.
 */
int side_decode(struct side_decoder *decoder, const uint8_t **at, const uint8_t *end,
		struct side_event *event);
