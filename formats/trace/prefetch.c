/* Reads a source a few batches ahead of its consumer, who gets the very same batches. */
#include <stdlib.h>

#include "base/array.h"
#include "formats/trace/private.h"

#define SLOTS 32

struct slot {
	int count; /* or the 0 or negative errno that ends the source */
	double progress;
	uint8_t *payloads;
	size_t payload_capacity;
	struct event events[BATCH_EVENTS];
};

struct prefetch {
	struct prefetch_options options;
	struct job_queue jobs;
	const struct slot *held; /* by the consumer; NULL before the first read */
	uint64_t taken;

	/* Only the jobs touch these, until the slot that ends the source. */
	bool has_ended;
	struct error error;

	struct slot slots[SLOTS];
};

/* Returns how many bytes the payloads need. They were all copied if the slot has room for that. */
static size_t copy_payloads(struct slot *slot, const struct event *events)
{
	size_t bytes = 0;

	for (int i = 0, count = slot->count; i < count; i++) {
		size_t length = events[i].payload_bytes;

		if (likely(!length))
			continue;
		if (bytes + length <= slot->payload_capacity)
			slot->events[i].payload =
				memcpy(slot->payloads + bytes, events[i].payload, length);
		bytes += length;
	}
	return bytes;
}

static void copy_batch(struct slot *slot, const struct event *events)
{
	size_t bytes;

	memcpy(slot->events, events, slot->count * sizeof(*events));
	while ((bytes = copy_payloads(slot, events)) > slot->payload_capacity)
		if (array_reserve(slot->payloads, slot->payload_capacity, bytes))
			slot->count = -ENOMEM;
}

static void fill(void *arg, uint64_t job)
{
	struct prefetch *prefetch = arg;
	struct source *source = prefetch->options.source;
	struct slot *slot = &prefetch->slots[job % SLOTS];
	const struct event *events;

	if (prefetch->has_ended)
		return;
	do
		slot->count = source->read(source, &events, &prefetch->error);
	while (slot->count == -EAGAIN);
	if (slot->count > 0)
		copy_batch(slot, events);
	slot->progress = prefetch->options.progress(prefetch->options.arg);
	prefetch->has_ended = slot->count <= 0;
}

struct prefetch *prefetch_start(const struct prefetch_options *options)
{
	struct prefetch *prefetch = calloc(1, sizeof(*prefetch));

	if (!prefetch)
		return NULL;
	prefetch->options = *options;
	prefetch->jobs = (struct job_queue){ options->workers, fill, prefetch, SLOTS };
	for (int i = 0; i < SLOTS; i++)
		jobs_submit(&prefetch->jobs);
	return prefetch;
}

void prefetch_free(struct prefetch *prefetch)
{
	if (!prefetch)
		return;
	jobs_stop(&prefetch->jobs);
	for (size_t i = 0; i < SLOTS; i++)
		free(prefetch->slots[i].payloads);
	free(prefetch);
}

int prefetch_read(struct prefetch *prefetch, const struct event **events, struct error *error)
{
	if (!prefetch->held || prefetch->held->count > 0) {
		if (prefetch->held)
			jobs_submit(&prefetch->jobs);
		prefetch->held = &prefetch->slots[prefetch->taken++ % SLOTS];
		jobs_await(&prefetch->jobs, prefetch->taken);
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
