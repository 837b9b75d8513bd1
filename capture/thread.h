/* A thread that is joined only if it was started. Zeroed is not running. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct thread {
	pthread_t id;
	bool is_running;
};

static inline int thread_start(struct thread *thread, const char *name, void *(*run)(void *),
			       void *argument)
{
	int code = pthread_create(&thread->id, NULL, run, argument);

	thread->is_running = !code;
	if (!code)
		pthread_setname_np(thread->id, name);
	return -code;
}

static inline void thread_join(struct thread *thread)
{
	if (thread->is_running)
		pthread_join(thread->id, NULL);
	thread->is_running = false;
}
