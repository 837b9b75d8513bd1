/* Sorts the events of dialects that print a request's start with its end, or each CPU in turn. */
#include <stdlib.h>

#include "base/array.h"
#include "formats/import/text/dialect.h"

struct held_hit {
	const struct tracepoint *tracepoint; /* NULL for a loss */
	union {
		struct tracepoint_hit hit;
		uint64_t lost_count;
	};
};

static int hold(struct held_hits *held, uint64_t time_ns, struct held_hit hit)
{
	struct held_hit *copy;

	held->pool.object_bytes = sizeof(*copy);
	if (pool_reserve(&held->pool, 1) ||
	    array_reserve(held->heap.entries, held->heap.capacity, held->heap.count + 1))
		return -ENOMEM;
	copy = pool_take(&held->pool);
	*copy = hit;
	heap_push(&held->heap, (struct heap_entry){ time_ns, held->arrivals++, copy });
	held->newest_ns = MAX(held->newest_ns, time_ns);
	return 0;
}

int held_add(struct held_hits *held, const struct tracepoint *tracepoint,
	     const struct tracepoint_hit *hit)
{
	return hold(held, hit->time_ns, (struct held_hit){ tracepoint, .hit = *hit });
}

int held_add_loss(struct held_hits *held, uint64_t count)
{
	return hold(held, held->newest_ns, (struct held_hit){ .lost_count = count });
}

int held_release(struct held_hits *held, struct batch_builder *builder)
{
	struct held_hit first = *(struct held_hit *)held->heap.entries->item;

	pool_give(&held->pool, held->heap.entries->item);
	heap_pop(&held->heap);
	if (!first.tracepoint) {
		batch_add_loss(builder, 0, first.lost_count);
		return 0;
	}
	if (held->is_wall_clock && !builder->latest_ns)
		batch_add(builder,
			  &(struct event){ first.hit.time_ns, .clock.wall_ns = first.hit.time_ns,
					   .categories = CATEGORY_NOTIFY,
					   .device = first.hit.fields.dev, .kind = EVENT_CLOCK },
			  (struct thread_name){ 0 });
	held->late_count += first.hit.time_ns < builder->latest_ns;
	first.hit.time_ns = MAX(first.hit.time_ns, builder->latest_ns);
	return batch_add_hit(builder, first.tracepoint, &first.hit);
}

void held_free(struct held_hits *held)
{
	free(held->heap.entries);
	pool_free(&held->pool);
}
