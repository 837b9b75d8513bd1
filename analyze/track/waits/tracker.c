/* Follows the side stream, and hands each of its events to the file that knows it. */
#include <stdlib.h>

#include "analyze/track/waits/state.h"

static const struct block_observer observer = { owners_queue, sleeps_note_request };

static void *create(struct dispatcher *dispatcher)
{
	struct wait_tracker *tracker = calloc(1, sizeof(*tracker));

	if (tracker) {
		tracker->dispatcher = dispatcher;
		tracker->submitted_bios.object_bytes = sizeof(struct submitted_bio);
	}
	return tracker;
}

static void start(struct wait_tracker *tracker, const struct side_start *start)
{
	struct dispatcher *dispatcher = tracker->dispatcher;

	dispatcher_sync(dispatcher);
	dispatcher->totals.has_waits |= !!(start->features & FEATURE_SLEEPS);
	dispatcher->totals.has_call_stacks |= !!(start->features & FEATURE_SUBMISSION_STACKS);
	dispatcher->observer = &observer;
	dispatcher->observer_arg = tracker;
}

static void track_commit(struct wait_tracker *tracker, struct thread *thread,
			 const struct side_event *side)
{
	thread->commit = side->commit.number;
	thread->commit_ended_ns = side->kind == SIDE_COMMIT_BEGIN ? INT64_MAX : waits_now(tracker);
	if (side->kind == SIDE_COMMIT_BEGIN)
		dispatcher_check(tracker->dispatcher,
				 map_put(&tracker->committers, side->commit.device,
					 (void *)thread->process));
}

static void track_thread(struct wait_tracker *tracker, struct thread *thread,
			 const struct side_event *side)
{
	/* A thread that acts is awake, so if it seemed asleep its wake-up was lost. */
	if (side->kind != SIDE_CGROUP_MOVE)
		thread->is_asleep = false;
	switch (side->kind) {
	case SIDE_SLEEP:
		sleep_begin(tracker, thread, side);
		break;
	case SIDE_BIO:
		owners_submit(tracker, thread, side);
		break;
	case SIDE_SUBMISSION:
		owners_add_stack(tracker, thread, side);
		break;
	case SIDE_FSYNC_BEGIN:
		thread->fsync_inode = side->file.inode;
		thread->fsync_start_ns = waits_now(tracker);
		break;
	case SIDE_FSYNC_END:
		thread->fsync_start_ns = TIME_ABSENT;
		break;
	case SIDE_COMMIT_BEGIN:
	case SIDE_COMMIT_END:
		track_commit(tracker, thread, side);
		break;
	case SIDE_PAGE_WAIT:
		thread->awaited_inode = side->file.inode;
		break;
	case SIDE_DIRTY_INODE:
	case SIDE_DIRTY_PAGE:
		owners_dirty(tracker, thread, side);
		break;
	case SIDE_DIRTY_PAUSE:
		thread->pause = side->pause;
		break;
	default:
		break;
	}
}

static void track(struct dispatcher *dispatcher, void *arg, const struct event *event)
{
	struct wait_tracker *tracker = arg;
	struct side_event side = side_event_of(event);
	struct thread *thread;

	(void)dispatcher;
	switch (side.kind) {
	case SIDE_START:
		start(tracker, &side.start);
		break;
	case SIDE_LOST:
		sleeps_note_loss(tracker, side.lost.until_ns);
		owners_forget_unqueued(tracker);
		break;
	case SIDE_WAKE:
		sleep_end(tracker, waits_thread(tracker, &side.thread), &side);
		break;
	case SIDE_FORK:
		free(map_remove(&tracker->threads, side.thread.pid));
		break;
	case SIDE_END:
	case SIDE_EXIT:
		break;
	case SIDE_SCSI_TIMEOUT ... SIDE_KERNEL_MESSAGE:
		notes_publish(tracker, &side);
		break;
	default:
		thread = waits_thread(tracker, &side.thread);
		if (thread)
			track_thread(tracker, thread, &side);
	}
}

static void take_snapshot(void *arg, struct snapshot *snapshot)
{
	struct wait_tracker *tracker = arg;

	snapshot->wait_count = sleeps_in_flight(tracker);
	snapshot->waits = tracker->in_flight;
}

static void finish(void *arg)
{
	struct wait_tracker *tracker = arg;

	for (size_t i = 0, count = sleeps_in_flight(tracker); i < count; i++) {
		struct wait *wait =
			publisher_add(&tracker->dispatcher->publisher, RECORD_WAIT_ENDED,
				      waits_now(tracker), sizeof(*wait));

		if (wait)
			*wait = tracker->in_flight[i];
	}
}

static void tracker_free(void *arg)
{
	struct wait_tracker *tracker = arg;

	owners_free(tracker);
	for (size_t i = 0; i < tracker->stack_capacity; i++)
		free(tracker->stacks[i]);
	free(tracker->stacks);
	free(tracker->in_flight);
	free(tracker->completions);
	map_free(&tracker->threads, free);
	map_free(&tracker->cgroups, NULL);
	map_free(&tracker->functions, free);
	map_free(&tracker->committers, NULL);
	string_pool_free(&tracker->texts);
	free(tracker);
}

const struct tracker_ops wait_tracker = {
	.create = create,
	.track = track,
	.snapshot = take_snapshot,
	.finish = finish,
	.free = tracker_free,
};
