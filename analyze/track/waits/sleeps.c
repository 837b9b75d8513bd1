/* Joins each sleep to its wake-up, and to the request, file and commit that it waited for. */
#include <stdlib.h>

#include "analyze/track/waits/state.h"
#include "base/array.h"

/* An interrupt wakes the waiters of a request within microseconds of its C. */
#define MAX_COMPLETION_TO_WAKE_NS (2 * NS_PER_MS)
/* A bio that has had no Q for this long is being held by io.max. */
#define MIN_UNQUEUED_NS (10 * NS_PER_MS)
#define MAX_CPUS 8192

void sleep_begin(struct wait_tracker *tracker, struct thread *thread, const struct side_event *side)
{
	int64_t now_ns = waits_now(tracker), earlier_ns = MIN(side->sleep.earlier_ns, MAX_TRACE_NS);
	const struct call_stack *stack = waits_stack(tracker, side->sleep.stack);
	struct wait *wait = &thread->wait;

	thread->is_asleep = true;
	thread->slept_ns = now_ns - earlier_ns;
	wait->id = ++tracker->last_id;
	wait->process = thread->process;
	wait->stack = stack;
	wait->start_ns = MAX(thread->slept_ns, 0);
	wait->certain_ns = now_ns < tracker->lost_until_ns ? earlier_ns : INT64_MAX;
	wait->began_earlier = side->flags & SIDE_ALREADY_ASLEEP;
	wait->request.id = 0;
	/* Without kprobes some file systems do not say when an fsync ends, but the stack does. */
	if (stack && !stack->in_fsync)
		thread->fsync_start_ns = TIME_ABSENT;
	if (stack && !stack->awaits_page)
		thread->awaited_inode.number = 0;
}

static void describe_request(struct awaited_request *awaited, const struct request *request)
{
	const struct bio_owner *owner = request->owner;
	bool is_flush = !request->sectors && request->categories & CATEGORY_FLUSH;

	awaited->id = request->id;
	awaited->device = request->device;
	awaited->upper = request->origin.upper;
	awaited->process = owner ? owner->process : request->process;
	awaited->file = owner ? owner->file : NULL;
	awaited->sector = request->sector;
	awaited->start_ns = request_start_ns(request);
	awaited->ended_ns = request->ended_ns;
	awaited->queue_ns = request->queue_ns;
	awaited->service_ns = request->service_ns;
	awaited->flush_ns = request->flush_ns;
	awaited->held_from_ns = awaited->held_ns = 0;
	awaited->sectors = request->sectors;
	awaited->error = request->error;
	awaited->op = is_flush ? OP_FLUSH : request->op;
	awaited->finished = request->outcome == OUTCOME_COMPLETED;
	for (const struct part *part = request->parts; part; part = part->next) {
		if (likely(part->bio->held_ns <= awaited->held_ns))
			continue;
		awaited->held_ns = part->bio->held_ns;
		awaited->held_from_ns = part->bio->queued_ns - part->bio->held_ns;
	}
}

/*
 * A bio on dm or md ends just after the last request beneath it, and that request is the one that
 * met the disk's queue. So it keeps its place, and takes over any time that io.max held the bio.
 */
static void remember(struct awaited_request *slot, const struct awaited_request *ended)
{
	if (likely(slot->upper != ended->device) || !slot->id || slot->start_ns < ended->start_ns) {
		*slot = *ended;
		return;
	}
	slot->upper = ended->upper ?: ended->device;
	if (ended->held_ns > slot->held_ns) {
		slot->held_from_ns = ended->held_from_ns;
		slot->held_ns = ended->held_ns;
	}
}

static void remember_for_bio(struct wait_tracker *tracker, const struct bio *bio,
			     const struct awaited_request *ended)
{
	const struct bio_owner *owner = bio->owner;
	struct thread *thread =
		map_get(&tracker->threads, (owner ? owner->submitter : bio->process)->pid);
	struct inode *inode =
		owner ? inode_find(tracker, &(struct side_inode){ owner->inode, 0, owner->disk })
		      : NULL;

	if (thread && thread->is_asleep)
		remember(&thread->wait.request, ended);
	if (inode)
		remember(&inode->latest, ended);
}

void sleeps_note_request(void *arg, struct request *request)
{
	struct wait_tracker *tracker = arg;
	const struct bio *previous = NULL;
	struct awaited_request ended;
	uint32_t cpu;

	owners_end_request(tracker, request);
	if (request->outcome == OUTCOME_LOST || !op_has_bios(request->op))
		return;
	describe_request(&ended, request);
	for (const struct part *part = request->parts; part;
	     previous = part->bio, part = part->next)
		if (!previous || previous->owner != part->bio->owner ||
		    previous->process != part->bio->process)
			remember_for_bio(tracker, part->bio, &ended);
	if (request->op == OP_WRITE &&
	    request->categories & (CATEGORY_META | CATEGORY_FLUSH | CATEGORY_FUA))
		remember(&tracker->latest_metadata, &ended);
	if (!ended.finished || (cpu = tracker->dispatcher->event->cpu) >= MAX_CPUS)
		return;
	if (array_reserve(tracker->completions, tracker->completion_capacity, cpu + 1))
		dispatcher_check(tracker->dispatcher, -ENOMEM);
	else
		remember(&tracker->completions[cpu], &ended);
}

static bool ended_during(const struct awaited_request *request, const struct wait *wait)
{
	return request->id && request->ended_ns >= wait->start_ns;
}

/* These waits end when any request of the device does. */
static bool awaits_room(const struct wait *wait)
{
	return wait->reason == REASON_NO_TAG || wait->limit == LIMIT_WBT;
}

/*
 * An interrupt may also be a timer's or an untraced disk's, just after an unrelated completion. So
 * a stranger's request is believed only if nothing that is known of the wait speaks against it.
 */
static bool may_have_woken(const struct awaited_request *request, const struct wait *wait,
			   const struct thread *thread, const struct inode *inode)
{
	if (request->id == wait->request.id || (inode && request->id == inode->latest.id))
		return true;
	if (thread->has_submitted && !thread->device)
		return false;
	if (awaits_room(wait))
		return !thread->device || thread->device == request->device ||
		       thread->device == request->upper;
	if (!wait->stack || !wait->stack->awaits_io || wait->request.id || (inode && inode->file))
		return false;
	if (thread->awaited_inode.disk && !request->upper &&
	    device_major(thread->awaited_inode.disk) != device_major(request->device->number))
		return false;
	return (wait->reason != REASON_READ || request->op == OP_READ) &&
	       (wait->reason != REASON_WRITE || request->op == OP_WRITE) &&
	       (wait->reason != REASON_FLUSH || request->op == OP_FLUSH);
}

static bool awaits_request(const struct wait *wait)
{
	return !wait->stack || wait->stack->awaits_io || awaits_room(wait) ||
	       wait->reason == REASON_JOURNAL;
}

static bool took_most_of(const struct awaited_request *request, const struct wait *wait)
{
	return ended_during(request, wait) &&
	       2 * (request->ended_ns - MAX(request->start_ns, wait->start_ns)) >=
		       wait->ended_ns - wait->start_ns;
}

/*
 * File systems often finish I/O in a worker, which then does the waking. The request is then the
 * thread's own, or its file's, or for a log that has no thread the latest write of metadata.
 */
static void find_request(const struct wait_tracker *tracker, struct wait *wait,
			 const struct thread *thread, const struct inode *inode, uint32_t cpu)
{
	const struct awaited_request *completed =
		wait->woken_by_interrupt && cpu < tracker->completion_capacity
			? &tracker->completions[cpu]
			: NULL;

	if (!awaits_request(wait) || wait->committer) {
		wait->request.id = 0;
	} else if (completed && ended_during(completed, wait) &&
		   wait->ended_ns - completed->ended_ns <= MAX_COMPLETION_TO_WAKE_NS &&
		   may_have_woken(completed, wait, thread, inode)) {
		wait->request = *completed;
		wait->woken_by_request = true;
	} else if (inode && ended_during(&inode->latest, wait)) {
		wait->request = inode->latest;
	} else if (!wait->request.id && wait->reason == REASON_JOURNAL &&
		   took_most_of(&tracker->latest_metadata, wait)) {
		wait->request = tracker->latest_metadata;
	}
}

static bool was_held(const struct wait *wait, const struct thread *thread)
{
	const struct awaited_request *request = &wait->request;
	int64_t held_ns = MIN(request->held_from_ns + request->held_ns, wait->ended_ns) -
			  MAX(request->held_from_ns, wait->start_ns);

	if (request->id)
		return request->held_ns && 2 * held_ns >= wait->ended_ns - wait->start_ns;
	return !wait->finished && thread->submitted.serial && thread->submitted.bytes &&
	       wait->certain_ns >= MIN_UNQUEUED_NS && thread->device &&
	       device_saw(thread->device, EVENT_QUEUE);
}

/* The stack gives the reason if it can. Otherwise the events around the sleep may. */
static void settle_reason(struct wait *wait, const struct thread *thread)
{
	static const uint8_t by_op[OP_COUNT] = { REASON_READ, REASON_WRITE, REASON_WRITE,
						 REASON_FLUSH, REASON_OTHER };

	if (wait->reason == REASON_OTHER && wait->request.id)
		wait->reason = by_op[wait->request.op];
	if (awaits_request(wait) && !awaits_room(wait) && was_held(wait, thread)) {
		wait->reason = REASON_THROTTLED;
		wait->limit = LIMIT_IO_MAX;
	}
}

static enum wait_reason first_reason(const struct thread *thread, const struct thread *waker)
{
	if (thread->wait.stack)
		return thread->wait.stack->reason;
	if (thread->awaited_inode.number)
		return REASON_WRITE;
	if (thread->pause.pause_ns)
		return REASON_DIRTY_LIMIT;
	return waker && waker->commit_ended_ns >= thread->wait.start_ns ? REASON_JOURNAL
									: REASON_OTHER;
}

static void find_commit(const struct wait_tracker *tracker, struct wait *wait,
			const struct thread *thread, const struct thread *waker)
{
	if (thread->commit_ended_ns == INT64_MAX) {
		wait->commit = thread->commit;
		return;
	}
	if (wait->reason != REASON_JOURNAL)
		return;
	if (!wait->finished && wait->fsync_start_ns != TIME_ABSENT) {
		const struct process *committer =
			map_get(&tracker->committers, thread->fsync_inode.device);

		waker = committer ? map_get(&tracker->threads, committer->pid) : NULL;
	}
	if (waker && waker->commit_ended_ns >= wait->start_ns) {
		wait->commit = waker->commit;
		wait->committer = waker->process;
	}
}

static void find_place(struct wait_tracker *tracker, struct wait *wait, const struct thread *thread,
		       const struct inode *awaited)
{
	bool in_fsync = wait->fsync_start_ns != TIME_ABSENT;
	const struct inode *synced = in_fsync ? inode_find(tracker, &thread->fsync_inode) : NULL;
	bool has_own_request = wait->request.id && !awaits_room(wait);

	wait->fsync_file = synced ? synced->file : NULL;
	if (awaited) {
		wait->file = awaited->file;
		wait->dirtier = awaited->dirtier;
	} else {
		wait->file = has_own_request && wait->request.file ? wait->request.file
								   : wait->fsync_file;
	}
	if (wait->request.id)
		wait->device = wait->request.device;
	else if (wait->reason == REASON_THROTTLED || wait->reason == REASON_NO_TAG)
		wait->device = thread->device;
	else if (wait->reason == REASON_DIRTY_LIMIT)
		wait->device = waits_device(tracker, thread->pause.disk);
	else if (thread->awaited_inode.number)
		wait->device = waits_device(tracker, thread->awaited_inode.disk);
	else if (in_fsync)
		wait->device = waits_device(tracker, thread->fsync_inode.device)
				       ?: waits_device(tracker, thread->fsync_inode.disk);
}

/* `wake` is NULL if the wait is unfinished. */
static void describe_wait(struct wait_tracker *tracker, struct wait *wait,
			  const struct thread *thread, const struct thread *waker,
			  const struct side_event *wake)
{
	const struct inode *awaited = inode_find(tracker, &thread->awaited_inode);

	*wait = thread->wait;
	wait->ended_ns = waits_now(tracker);
	wait->duration_ns = wait->ended_ns - thread->slept_ns;
	wait->certain_ns = MIN(wait->certain_ns, wait->duration_ns);
	wait->fsync_start_ns = thread->fsync_start_ns;
	wait->finished = wake;
	wait->waker = waker ? waker->process : NULL;
	wait->woken_by_interrupt = wake && wake->flags & SIDE_IN_INTERRUPT;
	wait->reason = first_reason(thread, waker);
	wait->limit = wait->stack ? wait->stack->limit : LIMIT_NONE;
	if (wait->reason == REASON_DIRTY_LIMIT)
		wait->dirty_pages = thread->pause.dirty_pages;
	find_commit(tracker, wait, thread, waker);
	find_request(tracker, wait, thread, awaited, wake ? wake->cpu : 0);
	settle_reason(wait, thread);
	find_place(tracker, wait, thread, awaited);
}

void sleep_end(struct wait_tracker *tracker, const struct thread *waker,
	       const struct side_event *side)
{
	struct thread *thread = map_get(&tracker->threads, side->wake.pid);
	struct wait *wait;

	if (!thread || !thread->is_asleep)
		return;
	if (unlikely(side->flags & SIDE_AFTER_LOSS) && thread->wait.certain_ns == INT64_MAX)
		thread->wait.certain_ns = 0;
	wait = publisher_add(&tracker->dispatcher->publisher, RECORD_WAIT_ENDED, waits_now(tracker),
			     sizeof(*wait));
	if (wait)
		describe_wait(tracker, wait, thread, waker, side);
	thread->is_asleep = thread->has_submitted = false;
	thread->seen_ns = waits_now(tracker);
	thread->awaited_inode = (struct side_inode){ 0 };
	thread->pause.pause_ns = thread->pause.dirty_pages = thread->pause.disk = 0;
}

/* A wake-up may be among the lost events, so each wait is certain only up to here. */
void sleeps_note_loss(struct wait_tracker *tracker, uint64_t until_clock_ns)
{
	uint64_t zero_ns = tracker->dispatcher->totals.zero_ns;
	int64_t until_ns = MIN(MAX(until_clock_ns, zero_ns) - zero_ns, (uint64_t)INT64_MAX);

	tracker->lost_until_ns = MAX(tracker->lost_until_ns, until_ns);
	for (size_t i = 0; i < tracker->threads.capacity; i++) {
		struct thread *thread = tracker->threads.slots[i].value;

		if (!thread)
			continue;
		thread->submitted.serial = 0;
		thread->wait.certain_ns =
			MIN(thread->wait.certain_ns, waits_now(tracker) - thread->slept_ns);
	}
}

/* An application's wait is explained by those of kernel threads, so these must come first. */
static int kernel_first(const void *first, const void *second)
{
	const struct wait *one = first, *other = second;

	return COMPARE(other->process->is_kernel, one->process->is_kernel)
		       ?: COMPARE(one->id, other->id);
}

size_t sleeps_in_flight(struct wait_tracker *tracker)
{
	size_t count = 0;

	for (size_t i = 0; i < tracker->threads.capacity; i++) {
		const struct thread *thread = tracker->threads.slots[i].value;

		if (!thread || !thread->is_asleep)
			continue;
		if (array_reserve(tracker->in_flight, tracker->in_flight_capacity, count + 1)) {
			dispatcher_check(tracker->dispatcher, -ENOMEM);
			break;
		}
		describe_wait(tracker, &tracker->in_flight[count++], thread, NULL, NULL);
	}
	if (count)
		qsort(tracker->in_flight, count, sizeof(struct wait), kernel_first);
	return count;
}
