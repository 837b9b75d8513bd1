/* `blkparse sda.blktrace.*` reads the whole set once for each name, and so repeats every event. */
#include <stdlib.h>

#include "formats/import/repair/private.h"

/* Copies have equal times, so only the events of the present nanosecond are remembered. */
#define MAX_REMEMBERED 64

struct repeat_filter {
	struct source source;
	struct source *inner;
	const struct input *input;
	bool has_warned;
	size_t remembered_count;
	struct event remembered[MAX_REMEMBERED]; /* without their payloads */
	struct event events[BATCH_EVENTS];
};

static bool is_copy(const struct event *a, const struct event *b)
{
	return a->sequence == b->sequence && a->cpu == b->cpu && a->device == b->device &&
	       a->kind == b->kind && a->block.sector == b->block.sector &&
	       a->block.bytes == b->block.bytes && a->pid == b->pid &&
	       a->payload_bytes == b->payload_bytes;
}

/* Two real events can be identical unless they have the kernel's sequence numbers. */
static bool is_surely_a_copy(const struct repeat_filter *filter, const struct event *event)
{
	if (!event_is_block(event))
		return filter->has_warned;
	return event->sequence && !(event->flags & EVENT_SEQUENCE_MADE_UP);
}

static bool is_repeat(struct repeat_filter *filter, const struct event *event)
{
	if (event->time_ns != filter->remembered->time_ns)
		filter->remembered_count = 0;
	for (size_t i = 0; i < filter->remembered_count; i++)
		if (is_copy(event, &filter->remembered[i]))
			return is_surely_a_copy(filter, event);
	if (filter->remembered_count < MAX_REMEMBERED)
		filter->remembered[filter->remembered_count++] = *event;
	return false;
}

static bool has_tie(const struct repeat_filter *filter, const struct event *events, size_t count)
{
	bool found = events->time_ns == filter->remembered->time_ns;

	for (size_t i = 1; i < count; i++)
		found |= events[i].time_ns == events[i - 1].time_ns;
	return found;
}

static size_t keep_firsts(struct repeat_filter *filter, const struct event *events, size_t count)
{
	size_t kept = 0;

	for (const struct event *event = events; event < events + count; event++) {
		if (!is_repeat(filter, event)) {
			filter->events[kept++] = *event;
		} else if (!filter->has_warned) {
			filter->has_warned = true;
			warnings_add(filter->input->warnings, "duplicate-events",
				     "%s holds events more than once, as when blkparse is given "
				     "each file of a set; each was counted once",
				     filter->input->name);
		}
	}
	return kept;
}

static int read_firsts(struct source *source, const struct event **events, struct error *error)
{
	struct repeat_filter *filter = container_of(source, struct repeat_filter, source);
	int count;

	do {
		count = filter->inner->read(filter->inner, events, error);
		if (count <= 0)
			break;
		if (!has_tie(filter, *events, count)) {
			filter->remembered[0] = (*events)[count - 1];
			filter->remembered_count = 1;
			break;
		}
		count = keep_firsts(filter, *events, count);
		*events = filter->events;
	} while (!count);
	return count;
}

static void free_filter(struct source *source)
{
	struct repeat_filter *filter = container_of(source, struct repeat_filter, source);

	source_free(filter->inner);
	free(filter);
}

int drop_repeats(struct source **source, const struct input *input)
{
	struct repeat_filter *filter = calloc(1, sizeof(*filter));

	if (!filter)
		return -ENOMEM;
	filter->source = (struct source){ read_firsts, free_filter };
	filter->inner = *source;
	filter->input = input;
	*source = &filter->source;
	return 0;
}

/* Times are not compared, because a dump and a text count from zero. */
static bool begin_alike(const struct event *a, const struct event *b)
{
	return a->kind && is_copy(a, b);
}

void warn_of_copies(const struct input *inputs, size_t count)
{
	for (const struct input *input = inputs; input < inputs + count; input++) {
		for (const struct input *other = inputs; other < input; other++) {
			if (!begin_alike(&other->first_io, &input->first_io))
				continue;
			warnings_add(input->warnings, "duplicate-events",
				     "%s and %s begin with the same event, so one capture seems to "
				     "have been counted twice; name only one of them",
				     other->name, input->name);
			return;
		}
	}
}
