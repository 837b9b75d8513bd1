#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"

#define POLL_NS (50 * NS_PER_MS)
/* On a slow machine, time alone would empty a queue before it is ever long enough to offer. */
#define MIN_POLLS_SKIPPED 128

struct workers {
	pthread_mutex_t lock; /* guards the queues' counts and flags too */
	pthread_cond_t has_offer, has_progress;
	struct job_queue *first_offered;
	unsigned offered, idle, started, limit;
	bool is_closing;
	pthread_t threads[];
};

static unsigned allowed_cpus(void)
{
	cpu_set_t allowed;

	/* The call fails where there are more CPUs than the set can hold. */
	return sched_getaffinity(0, sizeof(allowed), &allowed) ? MAX_THREADS : CPU_COUNT(&allowed);
}

struct workers *workers_create(unsigned threads)
{
	unsigned limit = MIN(threads ? threads : allowed_cpus(), MAX_THREADS) - 1;
	struct workers *workers =
		limit ? calloc(1, sizeof(*workers) + limit * sizeof(*workers->threads)) : NULL;

	if (!workers)
		return NULL;
	workers->limit = limit;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->has_offer, NULL);
	pthread_cond_init(&workers->has_progress, NULL);
	return workers;
}

unsigned workers_count(const struct workers *workers)
{
	return workers ? workers->limit : 0;
}

void workers_free(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->is_closing = true;
	pthread_cond_broadcast(&workers->has_offer);
	pthread_mutex_unlock(&workers->lock);
	for (unsigned i = 0; i < workers->started; i++)
		pthread_join(workers->threads[i], NULL);
	pthread_cond_destroy(&workers->has_offer);
	pthread_cond_destroy(&workers->has_progress);
	pthread_mutex_destroy(&workers->lock);
	free(workers);
}

/* The caller holds the lock, which is let go meanwhile. */
static void run_next_job(struct workers *workers, struct job_queue *queue)
{
	uint64_t job = queue->done;

	queue->is_running = true;
	pthread_mutex_unlock(&workers->lock);
	queue->run(queue->arg, job);
	pthread_mutex_lock(&workers->lock);
	queue->is_running = false;
	if (++queue->done == queue->awaited)
		pthread_cond_broadcast(&workers->has_progress);
}

static void withdraw(struct workers *workers, struct job_queue *queue)
{
	struct job_queue **link = &workers->first_offered;

	if (!queue->is_offered)
		return;
	while (*link != queue)
		link = &(*link)->next_offered;
	*link = queue->next_offered;
	queue->is_offered = false;
	workers->offered--;
}

static void *work(void *arg)
{
	struct workers *workers = arg;

	pthread_mutex_lock(&workers->lock);
	while (!workers->is_closing) {
		struct job_queue *queue = workers->first_offered;

		if (!queue) {
			pthread_cond_wait(&workers->has_offer, &workers->lock);
			continue;
		}
		withdraw(workers, queue);
		workers->idle--;
		while (queue->done < queue->submitted)
			run_next_job(workers, queue);
		workers->idle++;
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

/* If no thread can be had, the jobs still run when they are awaited. */
static void start_thread(struct workers *workers)
{
	sigset_t all, before;

	/* Signals are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!pthread_create(&workers->threads[workers->started], NULL, work, workers)) {
		workers->started++;
		workers->idle++;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Waking a thread takes longer than a job, so it is done only for half of the slots at a time. */
static void offer(struct workers *workers, struct job_queue *queue)
{
	struct job_queue **link = &workers->first_offered;

	if (queue->is_running || queue->is_offered ||
	    queue->submitted - queue->done < (queue->slots + 1) / 2)
		return;
	while (*link)
		link = &(*link)->next_offered;
	*link = queue;
	queue->next_offered = NULL;
	queue->is_offered = true;
	if (++workers->offered > workers->idle && workers->started < workers->limit)
		start_thread(workers);
	pthread_cond_signal(&workers->has_offer);
}

void jobs_submit(struct job_queue *queue)
{
	struct workers *workers = queue->workers;

	if (!workers) {
		queue->submitted++;
		return;
	}
	pthread_mutex_lock(&workers->lock);
	queue->submitted++;
	offer(workers, queue);
	pthread_mutex_unlock(&workers->lock);
}

void jobs_await(struct job_queue *queue, uint64_t count)
{
	struct workers *workers = queue->workers;

	if (!workers) {
		while (queue->done < count)
			queue->run(queue->arg, queue->done++);
		return;
	}
	pthread_mutex_lock(&workers->lock);
	while (queue->done < count) {
		if (queue->is_running) {
			queue->awaited = MIN(count + queue->slots / 2, queue->submitted);
			pthread_cond_wait(&workers->has_progress, &workers->lock);
		} else {
			withdraw(workers, queue);
			run_next_job(workers, queue);
		}
	}
	offer(workers, queue);
	pthread_mutex_unlock(&workers->lock);
}

bool jobs_poll_idle(struct job_queue *queue)
{
	if (queue->workers) {
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);

		queue->polls_to_skip -= queue->polls_to_skip > 0;
		if (queue->polls_to_skip || now_ns < queue->next_poll_ns)
			return false;
		queue->next_poll_ns = now_ns + POLL_NS;
		queue->polls_to_skip = MIN_POLLS_SKIPPED;
	}
	jobs_await(queue, queue->submitted);
	return true;
}

void jobs_stop(struct job_queue *queue)
{
	struct workers *workers = queue->workers;

	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	withdraw(workers, queue);
	queue->awaited = queue->submitted = queue->done + queue->is_running;
	while (queue->is_running)
		pthread_cond_wait(&workers->has_progress, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
}
