/* iocap as a process: its signals, its limits, and the command that it runs. */
#pragma once

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/signalfd.h>

#include "base/error.h"

/* From now on signals arrive only through the descriptor returned. Call it before any thread. */
int signals_open(void);
/* While there is nothing to clean up, a long wait may let Ctrl-C kill as it normally does. */
void signals_let_kill(bool may_kill);
/* The number is 0 if none was waiting. */
struct signalfd_siginfo signals_take(int fd);
bool signal_asks_to_stop(uint32_t number);

/* On the monotonic clock. A duration of 0 never ends. */
int64_t deadline_after(int64_t duration_ns);
/* poll() with a deadline. */
int wait_until(struct pollfd *waits, size_t count, int64_t deadline_ns);
/* Raises the limit on open files towards `count`, if it is lower. */
void allow_descriptors(size_t count);

/* Zeroed, it was never started and has succeeded. */
struct command {
	pid_t pid;  /* 0 unless it is running */
	int status; /* as a shell would give it */
};

/* With `spare_stdout`, what it prints goes to standard error. */
int command_start(struct command *command, char *const *words, bool spare_stdout,
		  struct error *error);
/* Returns whether it has just ended. */
bool command_reap(struct command *command);
/* Passes the signal on, unless it came from the terminal, which has told the command itself. */
void command_forward(const struct command *command, const struct signalfd_siginfo *signal);
