#include "parse/live/capture.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM "iocap"

/* The iocap beside this ioparse comes first, since it was built with it and may not be on PATH. */
static void exec_iocap(char **arguments)
{
	char own[PATH_MAX] = "", path[PATH_MAX + 32];
	char *slash =
		readlink("/proc/self/exe", own, sizeof(own) - 1) > 0 ? strrchr(own, '/') : NULL;

	if (slash) {
		snprintf(path, sizeof(path), "%.*s/" PROGRAM, (int)(slash - own), own);
		execv(path, arguments);
	}
	execvp(PROGRAM, arguments);
}

/* It has a process group of its own, so that the terminal's signals reach only ioparse. */
static void run_child(const struct child_capture *capture, int events, pid_t parent)
{
	const char *arguments[2 * FILTER_MAX_VALUES + 6] = { PROGRAM, "-o", "-" }, **next;

	next = arguments + 3;
	for (unsigned i = 0; i < capture->devices.count; i++) {
		*next++ = "-d";
		*next++ = capture->devices.values[i];
	}
	if (capture->with_waits)
		*next++ = "--waits";
	if (capture->with_stack)
		*next = "--stack";
	if (setpgid(0, 0) || prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != parent ||
	    dup2(events, STDOUT_FILENO) < 0 || dup2(capture->messages, STDERR_FILENO) < 0)
		_exit(STATUS_FAILED);
	close(STDIN_FILENO);
	exec_iocap((char **)arguments);
	dprintf(STDERR_FILENO, "ioparse: cannot run " PROGRAM ": %s; install it beside ioparse\n",
		strerror(errno));
	_exit(STATUS_FAILED);
}

int capture_start(struct child_capture *capture, struct error *error)
{
	pid_t parent = getpid(), child = -1;
	struct pollfd first;
	int ends[2];

	signal(SIGCHLD, SIG_DFL);
	capture->messages = memfd_create(PROGRAM, MFD_CLOEXEC);
	if (capture->messages < 0 || pipe2(ends, O_CLOEXEC) || (child = fork()) < 0)
		return error_set(error, errno, "cannot start " PROGRAM ": %s", strerror(errno));
	if (!child)
		run_child(capture, ends[1], parent);
	close(ends[1]);
	capture->pid = child;
	capture->events = ends[0];
	snprintf(capture->path, sizeof(capture->path), "/proc/self/fd/%d", ends[0]);
	first = (struct pollfd){ .fd = capture->events, .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(&first, 1, -1)) < 0 || !(first.revents & POLLIN))
		return error_set(error, EPIPE, PROGRAM " ended before it recorded anything");
	return 0;
}

void capture_stop(struct child_capture *capture)
{
	if (capture->pid && !capture->is_stopped)
		kill(capture->pid, SIGTERM);
	capture->is_stopped = true;
}

static void show_messages(int messages)
{
	char text[4096];
	ssize_t length;

	for (off_t at = 0; (length = pread(messages, text, sizeof(text), at)) > 0; at += length)
		fwrite(text, 1, length, stderr);
}

/* Its last events are read and dropped, because a broken pipe would be a failure of its own. */
static void drain(int events)
{
	char unused[16384];

	while (TEMP_FAILURE_RETRY(read(events, unused, sizeof(unused))) > 0)
		continue;
}

int capture_end(struct child_capture *capture, struct error *error)
{
	int status = 0;

	if (!capture->pid)
		return 0;
	capture_stop(capture);
	drain(capture->events);
	close(capture->events);
	(void)TEMP_FAILURE_RETRY(waitpid(capture->pid, &status, 0));
	capture->pid = 0;
	if (status)
		show_messages(capture->messages);
	close(capture->messages);
	if (WIFSIGNALED(status))
		return error_set(error, ECHILD,
				 PROGRAM " was killed by signal %d; `iocap -k` cleans up after it",
				 WTERMSIG(status));
	return status ? error_set(error, ECHILD, "the capture failed") : 0;
}
