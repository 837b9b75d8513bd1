#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "formats/trace/private.h"

/* A slot is large enough that waking a thread is rare, and small enough to stay in the caches. */
#define SLOT_EVENTS 4096
#define SLOT_PAYLOAD_BYTES (2 * (UINT16_MAX + 1))
#define SLOTS 4

struct slot {
	int count; /* or the 0 or negative errno that ends the source */
	double progress;
	struct event events[SLOT_EVENTS];
	uint8_t payloads[SLOT_PAYLOAD_BYTES];
};

struct prefetch {
	struct prefetch_options options;
	pthread_t thread;
	sem_t empty, full;
	atomic_bool stopping;
	const struct slot *held; /* by the consumer; NULL before the first read */
	unsigned taken;

	/* Only the thread touches these, until it has handed over the last slot. */
	const struct event *left;
	int left_count;
	bool ended;
	struct error error;

	struct slot slots[SLOTS];
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) && errno == EINTR)
		continue;
}

/* Copies as much of the source's batch as fits, and returns whether all of it did. */
static bool take_left(struct prefetch *prefetch, struct slot *slot, size_t *payload_bytes)
{
	struct event *copy = slot->events + slot->count;
	int room = MIN(prefetch->left_count, SLOT_EVENTS - slot->count), taken;

	memcpy(copy, prefetch->left, room * sizeof(*copy));
	for (taken = 0; taken < room; taken++, copy++) {
		if (likely(!copy->payload_bytes))
			continue;
		if (copy->payload_bytes > SLOT_PAYLOAD_BYTES - *payload_bytes)
			break;
		copy->payload =
			memcpy(slot->payloads + *payload_bytes, copy->payload, copy->payload_bytes);
		*payload_bytes += copy->payload_bytes;
	}
	slot->count += taken;
	prefetch->left += taken;
	prefetch->left_count -= taken;
	return !prefetch->left_count;
}

static void fill(struct prefetch *prefetch, struct slot *slot)
{
	struct source *source = prefetch->options.source;
	size_t payload_bytes = 0;

	slot->count = 0;
	while (!prefetch->ended &&
	       (!prefetch->left_count || take_left(prefetch, slot, &payload_bytes))) {
		do
			prefetch->left_count =
				source->read(source, &prefetch->left, &prefetch->error);
		while (prefetch->left_count == -EAGAIN);
		prefetch->ended = prefetch->left_count <= 0;
	}
	if (!slot->count)
		slot->count = prefetch->left_count;
	slot->progress = prefetch->options.progress(prefetch->options.arg);
}

static void *run(void *arg)
{
	struct prefetch *prefetch = arg;
	bool more = true;

	for (unsigned filled = 0; more; filled++) {
		struct slot *slot = &prefetch->slots[filled % SLOTS];

		await(&prefetch->empty);
		if (prefetch->stopping)
			break;
		fill(prefetch, slot);
		more = slot->count > 0;
		sem_post(&prefetch->full);
	}
	return NULL;
}

static bool has_second_cpu(void)
{
	cpu_set_t allowed;

	/* The call fails where there are more CPUs than the set can hold. */
	return sched_getaffinity(0, sizeof(allowed), &allowed) || CPU_COUNT(&allowed) > 1;
}

struct prefetch *prefetch_start(const struct prefetch_options *options)
{
	struct prefetch *prefetch = has_second_cpu() ? calloc(1, sizeof(*prefetch)) : NULL;
	sigset_t all, before;
	int failure;

	if (!prefetch)
		return NULL;
	prefetch->options = *options;
	sem_init(&prefetch->empty, 0, SLOTS);
	sem_init(&prefetch->full, 0, 0);
	/* Signals are for the main thread, which may be waiting on a write. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	failure = pthread_create(&prefetch->thread, NULL, run, prefetch);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!failure)
		return prefetch;
	free(prefetch);
	return NULL;
}

void prefetch_free(struct prefetch *prefetch)
{
	if (!prefetch)
		return;
	prefetch->stopping = true;
	sem_post(&prefetch->empty);
	pthread_join(prefetch->thread, NULL);
	sem_destroy(&prefetch->empty);
	sem_destroy(&prefetch->full);
	free(prefetch);
}

int prefetch_read(struct prefetch *prefetch, const struct event **events, struct error *error)
{
	if (!prefetch->held || prefetch->held->count > 0) {
		if (prefetch->held)
			sem_post(&prefetch->empty);
		await(&prefetch->full);
		prefetch->held = &prefetch->slots[prefetch->taken++ % SLOTS];
	}
	if (prefetch->held->count < 0)
		*error = prefetch->error;
	*events = prefetch->held->events;
	return prefetch->held->count;
}

double prefetch_progress(const struct prefetch *prefetch)
{
	return prefetch->held ? prefetch->held->progress : 0;
}
