/* Keeps the threads that the side stream names, and the texts that come with them. */
#include <stdlib.h>

#include "analyze/track/waits/state.h"
#include "base/text.h"

#define MIN_THREADS_SWEPT 1024

const char *waits_text(struct wait_tracker *tracker, const char *raw)
{
	char clean[MAX_SIDE_TEXT_BYTES];

	text_sanitize(clean, sizeof(clean), raw, strlen(raw));
	return waits_check(tracker, string_pool_add(&tracker->texts, clean));
}

const char *waits_cgroup(struct wait_tracker *tracker, const char *raw)
{
	const char *clean = map_get(&tracker->cgroups, (uintptr_t)raw);

	if (!clean && raw && (clean = waits_text(tracker, raw)))
		dispatcher_check(tracker->dispatcher,
				 map_put(&tracker->cgroups, (uintptr_t)raw, (void *)clean));
	return clean;
}

static bool is_busy(void *arg, void *value)
{
	const struct wait_tracker *tracker = arg;
	const struct thread *thread = value;

	return thread->is_asleep || thread->commit_ended_ns == INT64_MAX ||
	       waits_now(tracker) - thread->seen_ns < NS_PER_S;
}

/* A thread can still sleep after its exit has begun, so threads are forgotten once they are idle.
 */
static struct thread *add_thread(struct wait_tracker *tracker, uint32_t pid)
{
	struct thread *thread;

	if (tracker->threads.count >= MAX(tracker->sweep_threads_at, MIN_THREADS_SWEPT)) {
		map_sweep(&tracker->threads, is_busy, free, tracker);
		tracker->sweep_threads_at = 2 * tracker->threads.count;
	}
	thread = waits_check(tracker, map_get_or_add(&tracker->threads, pid, sizeof(*thread)));
	if (thread)
		thread->fsync_start_ns = thread->commit_ended_ns = TIME_ABSENT;
	return thread;
}

static bool is_unchanged(const struct side_thread *known, const struct side_thread *now)
{
	return known->cgroup == now->cgroup && known->tgid == now->tgid &&
	       !memcmp(known->name, now->name, sizeof(now->name));
}

static void identify(struct wait_tracker *tracker, struct thread *thread,
		     const struct side_thread *identity)
{
	struct process like = { .pid = identity->pid,
				.thread_group = identity->tgid,
				.cgroup = waits_cgroup(tracker, identity->cgroup),
				.is_kernel = identity->is_kernel };
	const struct process *leader =
		identity->tgid && identity->tgid != identity->pid
			? map_get(&tracker->dispatcher->registry.process_by_pid, identity->tgid)
			: NULL;

	text_sanitize(like.name, sizeof(like.name), identity->name,
		      strnlen(identity->name, sizeof(identity->name)));
	like.program = leader && leader->name[0] ? leader->name : NULL;
	thread->identity = *identity;
	thread->process = registry_describe_process(tracker->dispatcher, &like);
}

struct thread *waits_thread(struct wait_tracker *tracker, const struct side_thread *identity)
{
	struct thread *thread = map_get(&tracker->threads, identity->pid);

	if (unlikely(!thread) && (!identity->pid || !(thread = add_thread(tracker, identity->pid))))
		return NULL;
	if (unlikely(!thread->process || !is_unchanged(&thread->identity, identity)))
		identify(tracker, thread, identity);
	thread->seen_ns = waits_now(tracker);
	return thread;
}
