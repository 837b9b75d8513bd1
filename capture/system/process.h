/* Signals, deadlines, descriptors, threads and child processes. */
#pragma once

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/signalfd.h>

#include "base/error.h"

/* Blocks our signals and returns a signalfd for them. Call it before starting any thread. */
int signals_open(void);
/* Lets Ctrl-C kill the process as usual, for a long wait while there is nothing to clean up. */
void signals_let_kill(bool may_kill);
/* Reads one signal. Its number is 0 if none was pending. */
struct signalfd_siginfo signals_take(int fd);
bool signal_asks_to_stop(uint32_t number);

/* Returns a time on the monotonic clock. A duration of 0 gives a deadline that never comes. */
int64_t deadline_after(int64_t duration_ns);
/* Calls poll() with a deadline in place of a timeout. */
int wait_until(struct pollfd *waits, size_t count, int64_t deadline_ns);
/* Raises the limit on open files towards `count`, if it is lower. */
void allow_descriptors(size_t count);
/* Writes every byte, waiting if it must. Returns 0 or a negative errno. */
int write_fully(int fd, const void *bytes, size_t length);

/* A zeroed command was never started, and counts as successful. */
struct child_command {
	pid_t pid;  /* 0 unless it is running */
	int status; /* as a shell would give it */
};

/* With `spare_stdout`, the command's output goes to standard error. */
int command_start(struct child_command *command, char *const *words, bool spare_stdout,
		  struct error *error);
/* Returns true if the command has just ended. */
bool command_reap(struct child_command *command);
/* Forwards the signal, unless it came from the terminal, which also sent it to the command. */
void command_forward(const struct child_command *command, const struct signalfd_siginfo *signal);

/* A worker is a thread that is joined only if it was started. A zeroed one is not running. */
struct worker {
	pthread_t id;
	bool is_running;
};

int worker_start(struct worker *worker, const char *name, void *(*run)(void *arg), void *arg);
void worker_join(struct worker *worker);

/*
 * A stop channel connects the capture with a worker, and carries no data. The owner shuts down its
 * end to ask the worker to stop, and the worker shuts down its end once it has. An end also closes
 * when its process dies.
 */
struct stop_channel {
	int owner, worker; /* its two ends, or -1 */
};

enum stop_channel_event {
	CHANNEL_TIMEOUT,
	CHANNEL_CLOSED,
	CHANNEL_OTHER,
};

int stop_channel_open(struct stop_channel *channel);
void stop_channel_free(struct stop_channel *channel);
void stop_channel_shut(int end);

/* Waits for the far end to close, for `other` (or -1) to be readable, or for the deadline. */
enum stop_channel_event stop_channel_wait(int end, int other, int64_t deadline_ns);
