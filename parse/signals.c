/*
 * How ioparse stops. The first SIGINT or SIGTERM sets a flag, so that the command can end in good
 * order. It also starts a timer, which ends the process if the command is in a long loop or a
 * blocked write. However the process ends, its unfinished output files are removed.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "parse/console.h"

/* A pipe is read for half a second more, and the rest of this is for the result. */
#define MAX_STOP_US 850000

struct partial_file {
	struct partial_file *next;
	char path[];
};

static volatile sig_atomic_t interrupted, waits_after_ctrl_c;
/* A file stays listed after it is renamed or removed, when its temporary name means nothing. */
static struct partial_file *volatile partial_files;

static void remove_partial_files(void)
{
	for (const struct partial_file *file = partial_files; file; file = file->next)
		unlink(file->path);
}

static void die_of(int number)
{
	remove_partial_files();
	signal(number, SIG_DFL);
	raise(number);
}

static void give_up(int number)
{
	static const char message[] = "ioparse: interrupted\n";

	(void)number;
	remove_partial_files();
	/* Standard error may be the very pipe that is full. */
	if (poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) > 0)
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_FAILED);
}

static void note_interrupt(int number)
{
	if (interrupted == number) {
		die_of(number);
		return;
	}
	interrupted = number;
	if (number == SIGTERM || !waits_after_ctrl_c)
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = MAX_STOP_US },
			  NULL);
}

const volatile sig_atomic_t *console_catch_interrupt(void)
{
	struct sigaction hangup;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = note_interrupt }, NULL);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = note_interrupt }, NULL);
	/* Under nohup the signal is ignored, and must stay so. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &(struct sigaction){ .sa_handler = die_of }, NULL);
	return &interrupted;
}

void console_wait_after_ctrl_c(bool waits)
{
	waits_after_ctrl_c = waits;
}

static int list_partial_file(const char *path)
{
	struct partial_file *file = malloc(sizeof(*file) + strlen(path) + 1);

	if (!file)
		return -ENOMEM;
	file->next = partial_files;
	memcpy(file->path, path, strlen(path) + 1);
	partial_files = file;
	return 0;
}

int console_open_output(struct output **output, const char *path, struct error *error)
{
	struct stat status;
	sigset_t all, before;
	int result;

	console_catch_interrupt();
	/* Opening a FIFO waits for its reader, and makes no temporary file. */
	if (!path || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return output_open(output, path, error);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	result = output_open(output, path, error);
	if (!result && (*output)->temporary && (result = list_partial_file((*output)->temporary))) {
		output_discard(*output);
		*output = NULL;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}
