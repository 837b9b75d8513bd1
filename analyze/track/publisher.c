#include "analyze/track/publisher.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static int64_t snapshot_due(const struct subscriber *subscriber)
{
	const struct view_ops *ops = subscriber->ops;

	return ops->snapshot_due_ns ? ops->snapshot_due_ns(subscriber->view) : INT64_MAX;
}

int publisher_add_view(struct publisher *publisher, const struct view_ops *ops, void *view)
{
	if (publisher->view_count == MAX_VIEWS)
		return -ENOSPC;
	publisher->views[publisher->view_count++] = (struct subscriber){ ops, view };
	publisher->wanted |= ops->records;
	if (ops->snapshot_due_ns)
		publisher->snapshot_due_ns = 0;
	return 0;
}

void publisher_flush(struct publisher *publisher, const struct snapshot *in_flight)
{
	struct batch batch = { publisher->records, publisher->count, publisher->ended,
			       publisher->ended_count };

	if (!batch.count && !in_flight)
		return;
	publisher->snapshot_due_ns = INT64_MAX;
	for (size_t i = 0; i < publisher->view_count && !publisher->failure; i++) {
		const struct subscriber *subscriber = &publisher->views[i];
		bool is_due = in_flight && snapshot_due(subscriber) <= in_flight->time_ns;

		batch.in_flight = is_due ? in_flight : NULL;
		publisher->failure = subscriber->ops->consume(subscriber->view, &batch);
		publisher->snapshot_due_ns =
			MIN(publisher->snapshot_due_ns, snapshot_due(subscriber));
	}
	publisher->count = publisher->ended_count = publisher->room = 0;
}

bool publisher_make_room(struct publisher *publisher, size_t bytes)
{
	size_t room = MAX(bytes, BATCH_BYTES);

	publisher_flush(publisher, NULL);
	if (array_reserve(publisher->bodies, publisher->body_capacity, room)) {
		publisher->failure = -ENOMEM;
		return false;
	}
	publisher->next_body = publisher->bodies;
	publisher->room = room;
	return true;
}

void publisher_free(struct publisher *publisher)
{
	free(publisher->bodies);
}
