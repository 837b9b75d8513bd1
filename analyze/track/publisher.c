#include "analyze/track/publisher.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static int64_t snapshot_due(const struct subscriber *subscriber)
{
	const struct view_ops *ops = subscriber->ops;

	return ops->snapshot_due_ns ? ops->snapshot_due_ns(subscriber->view) : INT64_MAX;
}

/* With no other thread, each batch is consumed at once, and one store stays in the cache. */
static struct batch_store **store_of(struct publisher *publisher, uint64_t job)
{
	return &publisher->stores[publisher->jobs.workers ? job % MAX_PENDING_BATCHES : 0];
}

static void consume(void *arg, uint64_t job)
{
	struct publisher *publisher = arg;
	struct batch batch = (*store_of(publisher, job))->batch;
	const struct snapshot *in_flight = batch.in_flight;
	struct batch_reply reply = { publisher->view_failure, INT64_MAX };

	for (size_t i = 0; i < publisher->view_count && !reply.failure; i++) {
		const struct subscriber *subscriber = &publisher->views[i];
		bool is_due = in_flight && snapshot_due(subscriber) <= in_flight->time_ns;

		batch.in_flight = is_due ? in_flight : NULL;
		reply.failure = subscriber->ops->consume(subscriber->view, &batch);
		reply.snapshot_due_ns = MIN(reply.snapshot_due_ns, snapshot_due(subscriber));
	}
	publisher->view_failure = reply.failure;
	publisher->replies[job % MAX_PENDING_BATCHES] = reply;
}

void publisher_init(struct publisher *publisher)
{
	publisher->snapshot_due_ns = INT64_MAX;
	publisher->jobs = (struct job_queue){ NULL, consume, publisher, MAX_PENDING_BATCHES };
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

/* Waits until the views have consumed `count` batches, and takes their latest reply. */
static void hear(struct publisher *publisher, uint64_t count)
{
	const struct batch_reply *reply = &publisher->replies[(count - 1) % MAX_PENDING_BATCHES];

	if (count == publisher->heard)
		return;
	jobs_await(&publisher->jobs, count);
	publisher->heard = count;
	publisher->snapshot_due_ns = reply->snapshot_due_ns;
	if (!publisher->failure)
		publisher->failure = reply->failure;
}

static void send_batch(struct publisher *publisher, const struct snapshot *in_flight)
{
	struct batch_store *store = publisher->filling;

	publisher->filling = NULL;
	publisher->room = 0;
	if (!store || publisher->failure)
		return;
	store->batch =
		(struct batch){ store->records, publisher->next_record - store->records,
				store->ended, publisher->next_ended - store->ended, in_flight };
	publisher->sent++;
	jobs_submit(&publisher->jobs);
	if (!publisher->jobs.workers)
		jobs_await(&publisher->jobs, publisher->sent);
}

void publisher_flush(struct publisher *publisher, const struct snapshot *in_flight)
{
	if (in_flight && !publisher->filling)
		publisher_make_room(publisher, 0);
	send_batch(publisher, in_flight);
	hear(publisher, publisher->sent);
}

bool publisher_make_room(struct publisher *publisher, size_t bytes)
{
	size_t room = MAX(bytes, BATCH_BYTES);
	struct batch_store **store;

	send_batch(publisher, NULL);
	if (publisher->sent - publisher->heard == MAX_PENDING_BATCHES)
		hear(publisher, publisher->heard + 1);
	store = store_of(publisher, publisher->sent);
	if (!*store)
		*store = calloc(1, sizeof(**store));
	if (!*store || array_reserve((*store)->bodies, (*store)->body_capacity, room)) {
		publisher->failure = -ENOMEM;
		return false;
	}
	publisher->filling = *store;
	publisher->next_record = (*store)->records;
	publisher->next_ended = (*store)->ended;
	publisher->next_body = (*store)->bodies;
	publisher->room = room;
	return true;
}

void publisher_free(struct publisher *publisher)
{
	jobs_stop(&publisher->jobs);
	for (size_t i = 0; i < MAX_PENDING_BATCHES; i++) {
		if (publisher->stores[i])
			free(publisher->stores[i]->bodies);
		free(publisher->stores[i]);
	}
}
