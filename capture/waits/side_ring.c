/*
 * The ring is a list of segments, each a stream by itself, so that dropping the oldest loses no
 * stack or name that later events need.
 */
#include <stdatomic.h>

#include "capture/waits/storage.h"

#define MIN_SEGMENTS 4
#define MAX_SEGMENT_BYTES (1024 * 1024)

struct segment {
	struct segment *next;
	atomic_uint holders;
	atomic_size_t bytes;
	uint8_t records[];
};

/* This is what still matters of the events that come before some moment. */
struct past {
	struct map sleeps; /* the SIDE_SLEEP of each thread that is still asleep, by pid */
	uint64_t latest_ns, lost_until_ns;
};

struct side_ring {
	size_t segment_bytes, max_count;
	struct side_encoder *encoder;
	struct stack_pool dropped_pool; /* for the thread that adds */
	struct stack_pool replay_pool;

	pthread_mutex_t lock; /* guards what follows */
	struct segment *oldest, *newest;
	size_t count;
	struct past dropped;
};

struct replay {
	struct side_files *files; /* NULL if all events are past */
	struct past *past;
	uint64_t first_ns, until_ns;
	bool has_begun;
};

static int remember_sleep(struct past *past, const struct side_event *event)
{
	struct side_event *copy = malloc(sizeof(*copy));

	free(map_remove(&past->sleeps, event->thread.pid));
	if (!copy || map_put(&past->sleeps, event->thread.pid, copy)) {
		free(copy);
		return -ENOMEM;
	}
	*copy = *event;
	copy->text = "";
	return 0;
}

static int add_to_past(struct past *past, const struct side_event *event)
{
	past->latest_ns = event->time_ns;
	if (event->kind == SIDE_WAKE)
		free(map_remove(&past->sleeps, event->wake.pid));
	/* A sleep whose wake-up may be lost would be shown as a hang in every later dump. */
	if (event->kind == SIDE_LOST) {
		past->lost_until_ns = MAX(past->lost_until_ns, event->lost.until_ns);
		map_free(&past->sleeps, free);
	}
	return event->kind == SIDE_SLEEP && event->time_ns > past->lost_until_ns
		       ? remember_sleep(past, event)
		       : 0;
}

static int begin_replay(struct replay *replay)
{
	const struct past *past = replay->past;
	uint64_t now_ns = MIN(MAX(replay->first_ns, past->latest_ns), replay->until_ns);
	struct side_event event = { replay->first_ns, "", .kind = SIDE_LOST,
				    .lost.until_ns = MAX(past->latest_ns, past->lost_until_ns) };
	int result =
		event.lost.until_ns > replay->first_ns ? side_files_add(replay->files, &event) : 0;

	replay->has_begun = true;
	for (size_t i = 0; !result && i < past->sleeps.capacity; i++) {
		if (!past->sleeps.slots[i].value)
			continue;
		event = *(const struct side_event *)past->sleeps.slots[i].value;
		if (event.time_ns > now_ns)
			continue;
		event.flags |= SIDE_ALREADY_ASLEEP;
		event.sleep.earlier_ns += now_ns - event.time_ns;
		event.time_ns = now_ns;
		result = side_files_add(replay->files, &event);
	}
	return result;
}

static int replay_segment(struct replay *replay, struct stack_pool *pool,
			  const struct segment *segment)
{
	struct side_decoder *decoder = side_decoder_create(pool);
	const uint8_t *at = segment->records, *end = at + segment->bytes;
	int result = decoder ? 0 : -ENOMEM;
	struct side_event event;

	while (!result && (result = side_decode(decoder, &at, end, &event)) > 0) {
		if (!replay->files || event.time_ns < replay->first_ns)
			result = add_to_past(replay->past, &event);
		else if (event.time_ns <= replay->until_ns)
			result = (replay->has_begun ? 0 : begin_replay(replay))
					 ?: side_files_add(replay->files, &event);
		else
			result = 0;
	}
	side_decoder_free(decoder);
	return result;
}

/* Returns the next segment. */
static struct segment *release(struct segment *segment, bool is_last)
{
	struct segment *next = is_last ? NULL : segment->next;

	if (!--segment->holders)
		free(segment);
	return next;
}

struct side_ring *side_ring_create(uint64_t max_bytes)
{
	struct side_ring *ring = calloc(1, sizeof(*ring));

	if (!ring)
		return NULL;
	ring->segment_bytes = MAX(MIN(max_bytes / MIN_SEGMENTS, MAX_SEGMENT_BYTES), CHUNK_BYTES);
	ring->max_count = MAX(max_bytes / ring->segment_bytes, MIN_SEGMENTS);
	pthread_mutex_init(&ring->lock, NULL);
	return ring;
}

static int add_segment(struct side_ring *ring)
{
	struct segment *segment = malloc(sizeof(*segment) + ring->segment_bytes);
	int result = 0;

	side_encoder_free(ring->encoder);
	ring->encoder = side_encoder_create();
	if (!segment || !ring->encoder) {
		free(segment);
		return -ENOMEM;
	}
	*segment = (struct segment){ .holders = 1 };
	pthread_mutex_lock(&ring->lock);
	*(ring->oldest ? &ring->newest->next : &ring->oldest) = segment;
	ring->newest = segment;
	if (ring->count == ring->max_count) {
		result = replay_segment(&(struct replay){ .past = &ring->dropped },
					&ring->dropped_pool, ring->oldest);
		ring->oldest = release(ring->oldest, false);
	} else {
		ring->count++;
	}
	pthread_mutex_unlock(&ring->lock);
	return result;
}

int side_ring_add(struct side_ring *ring, const struct side_event *event)
{
	uint8_t *end;

	if ((!ring->newest ||
	     ring->newest->bytes > ring->segment_bytes - MAX_ENCODED_EVENT_BYTES) &&
	    add_segment(ring))
		return -ENOMEM;
	end = side_encode(ring->encoder, ring->newest->records + ring->newest->bytes, event);
	if (!end)
		return -ENOMEM;
	atomic_store_explicit(&ring->newest->bytes, end - ring->newest->records,
			      memory_order_release);
	return 0;
}

int side_ring_replay(struct side_ring *ring, struct side_files *files, uint64_t first_ns,
		     uint64_t until_ns)
{
	struct past past = { 0 };
	struct replay replay = { files, &past, first_ns, until_ns };
	struct segment *segment, *last;
	int result = 0;

	pthread_mutex_lock(&ring->lock);
	past.latest_ns = ring->dropped.latest_ns;
	past.lost_until_ns = ring->dropped.lost_until_ns;
	for (size_t i = 0; !result && i < ring->dropped.sleeps.capacity; i++)
		if (ring->dropped.sleeps.slots[i].value)
			result = remember_sleep(&past, ring->dropped.sleeps.slots[i].value);
	for (segment = ring->oldest; segment; segment = segment->next)
		segment->holders++;
	segment = ring->oldest;
	last = ring->newest;
	pthread_mutex_unlock(&ring->lock);

	for (; segment; segment = release(segment, segment == last))
		result = result ?: replay_segment(&replay, &ring->replay_pool, segment);
	if (!result && !replay.has_begun)
		result = begin_replay(&replay);
	map_free(&past.sleeps, free);
	return result;
}

void side_ring_free(struct side_ring *ring)
{
	if (!ring)
		return;
	while (ring->oldest)
		ring->oldest = release(ring->oldest, false);
	side_encoder_free(ring->encoder);
	map_free(&ring->dropped.sleeps, free);
	stack_pool_free(&ring->dropped_pool);
	stack_pool_free(&ring->replay_pool);
	free(ring);
}
