#include "formats/import/repair/private.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

/* A copy of one batch is a single allocation: its events, then its runs, then its payloads. */
struct backlog_block {
	struct backlog_block *next_spent;
	size_t bytes;
	size_t runs_left;
	struct event events[];
};

/* A run is a series of events that arrived in time order. */
struct run {
	struct backlog_block *block;
	const struct event *next, *end;
	uint64_t arrival;
};

static struct heap_entry run_entry(const struct backlog *backlog, struct run *run)
{
	return (struct heap_entry){ run->next->time_ns,
				    backlog->ties_as_blkparse ? blkparse_rank(run->next)
							      : run->arrival,
				    run };
}

static void copy_payloads(struct event *events, size_t count, uint8_t *target)
{
	for (struct event *event = events; event < events + count; event++) {
		if (event->payload_bytes)
			event->payload = memcpy(target, event->payload, event->payload_bytes);
		target += event->payload_bytes;
	}
}

static void push_runs(struct backlog *backlog, struct backlog_block *block, size_t count,
		      struct run *run)
{
	const struct event *event = block->events, *end = event + count;

	do {
		*run = (struct run){ .block = block,
				     .next = event,
				     .arrival = backlog->runs_made++ };
		while (++event < end && !backlog_reorders(backlog, event))
			;
		run->end = event;
		heap_push(&backlog->runs, run_entry(backlog, run++));
	} while (event < end);
}

int backlog_add(struct backlog *backlog, const struct event *events, size_t count)
{
	size_t run_count = 1, bytes = sizeof(struct backlog_block) + count * sizeof(*events);
	struct heap *heap = &backlog->runs;
	struct backlog_block *block;
	struct run *runs;

	for (size_t i = 0; i < count; i++) {
		run_count += i && backlog_reorders(backlog, &events[i]);
		bytes += events[i].payload_bytes;
	}
	bytes += run_count * sizeof(*runs);
	if (array_reserve(heap->entries, heap->capacity, heap->count + run_count))
		return -ENOMEM;
	block = malloc(bytes);
	if (!block)
		return -ENOMEM;
	*block = (struct backlog_block){ .bytes = bytes, .runs_left = run_count };
	runs = mempcpy(block->events, events, count * sizeof(*events));
	copy_payloads(block->events, count, (uint8_t *)(runs + run_count));
	push_runs(backlog, block, count, runs);
	backlog->held_bytes += bytes;
	return 0;
}

static void end_first_run(struct backlog *backlog)
{
	struct backlog_block *block = ((struct run *)backlog->runs.entries->item)->block;

	heap_pop(&backlog->runs);
	if (--block->runs_left)
		return;
	backlog->held_bytes -= block->bytes;
	block->next_spent = backlog->spent;
	backlog->spent = block;
}

static void free_spent(struct backlog *backlog)
{
	while (backlog->spent) {
		struct backlog_block *block = backlog->spent;

		backlog->spent = block->next_spent;
		free(block);
	}
}

size_t backlog_take(struct backlog *backlog, struct event *target, size_t room, uint64_t until_ns)
{
	struct heap *heap = &backlog->runs;
	size_t count = 0;

	free_spent(backlog);
	while (count < room && heap->count && heap->entries->key <= until_ns) {
		struct run *run = heap->entries->item;
		uint64_t run_ends_ns = MIN(heap_second_key(heap), until_ns);

		do
			target[count++] = *run->next++;
		while (count < room && run->next < run->end && run->next->time_ns < run_ends_ns);
		if (run->next < run->end)
			heap_replace_first(heap, run_entry(backlog, run));
		else
			end_first_run(backlog);
	}
	return count;
}

void backlog_free(struct backlog *backlog)
{
	while (backlog->runs.count)
		end_first_run(backlog);
	free_spent(backlog);
	free(backlog->runs.entries);
	*backlog = (struct backlog){ 0 };
}
