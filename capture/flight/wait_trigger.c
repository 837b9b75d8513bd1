#include "capture/flight/trigger.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/text.h"

struct sleeper {
	uint64_t since_ns;
	char name[PROCESS_NAME_BYTES];
};

struct wait_trigger {
	int64_t limit_ns;
	struct map sleepers; /* by pid; only the side stream's thread uses it */
	pthread_mutex_t lock;
	struct trouble trouble;
	bool sees_hang;
};

struct wait_trigger *wait_trigger_create(int64_t limit_ns)
{
	struct wait_trigger *trigger = malloc(sizeof(*trigger));

	if (trigger)
		*trigger = (struct wait_trigger){ limit_ns, .lock = PTHREAD_MUTEX_INITIALIZER };
	return trigger;
}

void wait_trigger_free(struct wait_trigger *trigger)
{
	if (trigger)
		map_free(&trigger->sleepers, free);
	free(trigger);
}

/* Returns whether the wait has passed the limit. */
static bool check_wait(struct wait_trigger *trigger, uint32_t pid, const struct sleeper *sleeper,
		       uint64_t now_ns, bool has_ended)
{
	struct trouble *trouble = &trigger->trouble;
	char name[PROCESS_NAME_BYTES];

	if (now_ns < sleeper->since_ns + trigger->limit_ns)
		return false;
	/* The description may end up in the subject of a mail. */
	text_sanitize(name, sizeof(name), sleeper->name, strlen(sleeper->name));
	pthread_mutex_lock(&trigger->lock);
	if (trouble_add_delay(trouble, "wait", sleeper->since_ns + trigger->limit_ns, now_ns,
			      has_ended))
		snprintf(trouble->description, sizeof(trouble->description), "%s (pid %u) %s %s",
			 name, pid, has_ended ? "waited" : "is still waiting after",
			 format_duration((int64_t)(now_ns - sleeper->since_ns)).text);
	pthread_mutex_unlock(&trigger->lock);
	return true;
}

/* Kernel threads sleep uninterruptibly when idle, and our own dump may wait for a slow disk. */
static bool is_application(const struct side_thread *thread)
{
	return !thread->is_kernel && strcmp(thread->name, "iocap") != 0 &&
	       strncmp(thread->name, "iocap-", strlen("iocap-")) != 0;
}

static void add_event(void *arg, const struct side_event *event)
{
	struct wait_trigger *trigger = arg;
	struct sleeper *sleeper;

	if (event->kind == SIDE_SLEEP && is_application(&event->thread)) {
		sleeper = map_get_or_add(&trigger->sleepers, event->thread.pid, sizeof(*sleeper));
		if (sleeper) {
			sleeper->since_ns = event->time_ns;
			memcpy(sleeper->name, event->thread.name, sizeof(sleeper->name));
		}
	} else if (event->kind == SIDE_WAKE) {
		sleeper = map_remove(&trigger->sleepers, event->wake.pid);
		if (sleeper)
			check_wait(trigger, event->wake.pid, sleeper, event->time_ns, true);
		free(sleeper);
	} else if (event->kind == SIDE_LOST) {
		/* Any sleeper's wake-up may be among the lost events. */
		map_free(&trigger->sleepers, free);
	} else if (event->kind == SIDE_EXIT) {
		free(map_remove(&trigger->sleepers, event->thread.pid));
	}
}

static void advance(void *arg, uint64_t until_ns)
{
	struct wait_trigger *trigger = arg;
	const struct map *sleepers = &trigger->sleepers;
	bool sees_hang = false;

	for (size_t i = 0; i < sleepers->capacity; i++)
		if (sleepers->slots[i].value)
			sees_hang |= check_wait(trigger, (uint32_t)sleepers->slots[i].key,
						sleepers->slots[i].value, until_ns, false);
	pthread_mutex_lock(&trigger->lock);
	trigger->sees_hang = sees_hang;
	pthread_mutex_unlock(&trigger->lock);
}

struct waits_listener wait_trigger_listener(struct wait_trigger *trigger)
{
	return (struct waits_listener){ trigger, add_event, advance };
}

struct trouble wait_trigger_take(struct wait_trigger *trigger, bool *sees_hang)
{
	struct trouble trouble;

	pthread_mutex_lock(&trigger->lock);
	trouble = trigger->trouble;
	trigger->trouble.reason = NULL;
	*sees_hang = trigger->sees_hang;
	pthread_mutex_unlock(&trigger->lock);
	return trouble;
}
