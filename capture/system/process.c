#include "capture/system/process.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

bool signal_asks_to_stop(uint32_t number)
{
	return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGALRM;
}

int signals_open(void)
{
	/* SIGPIPE and SIGXFSZ are blocked so that a write fails with an error instead. */
	static const int numbers[] = { SIGINT,  SIGTERM, SIGHUP,  SIGALRM,
				       SIGUSR1, SIGCHLD, SIGPIPE, SIGXFSZ };
	struct sigaction hangup;
	sigset_t set;
	int fd;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&set, numbers[i]);
	/* Under nohup, the capture is meant to outlive the login. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

void signals_let_kill(bool may_kill)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(may_kill ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

struct signalfd_siginfo signals_take(int fd)
{
	struct signalfd_siginfo signal;

	return read(fd, &signal, sizeof(signal)) > 0 ? signal : (struct signalfd_siginfo){ 0 };
}

int64_t deadline_after(int64_t duration_ns)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	return duration_ns && duration_ns < INT64_MAX - now_ns ? now_ns + duration_ns : INT64_MAX;
}

int wait_until(struct pollfd *waits, size_t count, int64_t deadline_ns)
{
	int64_t left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC);

	return poll(waits, count, left_ns < 0 ? 0 : (int)MIN(left_ns / NS_PER_MS + 1, INT32_MAX));
}

void allow_descriptors(size_t count)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= count)
		return;
	limit.rlim_cur = MIN(count, limit.rlim_max);
	setrlimit(RLIMIT_NOFILE, &limit);
}

int command_start(struct child_command *command, char *const *words, bool spare_stdout,
		  struct error *error)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int code;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	if (spare_stdout)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	code = posix_spawnp(&command->pid, words[0], &actions, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (!code)
		return 0;
	*command =
		(struct child_command){ 0, code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN };
	return error_set(error, code, "cannot run %s: %s", words[0], strerror(code));
}

bool command_reap(struct child_command *command)
{
	int status;

	if (!command->pid || waitpid(command->pid, &status, WNOHANG) <= 0)
		return false;
	command->pid = 0;
	command->status =
		WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
	return true;
}

void command_forward(const struct child_command *command, const struct signalfd_siginfo *signal)
{
	if (command->pid && signal->ssi_code != SI_KERNEL)
		kill(command->pid, (int)signal->ssi_signo);
}

int write_fully(int fd, const void *bytes, size_t length)
{
	const char *next = bytes;

	while (length) {
		ssize_t written = write(fd, next, length);

		if (written >= 0) {
			next += written;
			length -= written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

int worker_start(struct worker *worker, const char *name, void *(*run)(void *), void *arg)
{
	int code = pthread_create(&worker->id, NULL, run, arg);

	worker->is_running = !code;
	if (!code)
		pthread_setname_np(worker->id, name);
	return -code;
}

void worker_join(struct worker *worker)
{
	if (worker->is_running)
		pthread_join(worker->id, NULL);
	worker->is_running = false;
}

int stop_channel_open(struct stop_channel *channel)
{
	int ends[2] = { -1, -1 };
	int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -errno : 0;

	*channel = (struct stop_channel){ ends[0], ends[1] };
	return result;
}

void stop_channel_free(struct stop_channel *channel)
{
	close(channel->owner);
	close(channel->worker);
}

void stop_channel_shut(int end)
{
	shutdown(end, SHUT_WR);
}

enum stop_channel_event stop_channel_wait(int end, int other, int64_t deadline_ns)
{
	struct pollfd fds[] = { { end, POLLIN }, { other, POLLIN } };
	int64_t left_ns;
	int ready;

	do {
		left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC);
		ready = poll(fds, ARRAY_SIZE(fds),
			     left_ns > 0 ? (int)(left_ns / NS_PER_MS) + 1 : 0);
	} while (ready < 0 && errno == EINTR);
	if (fds[0].revents)
		return CHANNEL_CLOSED;
	return fds[1].revents && left_ns > 0 ? CHANNEL_OTHER : CHANNEL_TIMEOUT;
}
