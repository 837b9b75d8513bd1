#include "capture/flight/service.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/system/console.h"
#include "capture/system/process.h"

/* Commands that hang must not pile up for months. */
#define MAX_COMMANDS 8
#define EXIT_TIMEOUT_NS (5 * NS_PER_S)
#define EXIT_POLL_MS 20

struct hook {
	const char *command;
	pthread_mutex_t lock;
	struct child_command running[MAX_COMMANDS];
	size_t count;
	uint64_t failures;
};

struct hook *hook_create(const char *command)
{
	struct hook *hook = malloc(sizeof(*hook));

	if (hook)
		*hook = (struct hook){ command, PTHREAD_MUTEX_INITIALIZER };
	return hook;
}

uint64_t hook_reap(struct hook *hook)
{
	uint64_t failures;

	pthread_mutex_lock(&hook->lock);
	for (size_t i = hook->count; i--;) {
		struct child_command *command = &hook->running[i];

		if (!command_reap(command))
			continue;
		if (command->status) {
			console_warn("the --on-dump command failed with status %d",
				     command->status);
			hook->failures++;
		}
		*command = hook->running[--hook->count];
	}
	failures = hook->failures;
	pthread_mutex_unlock(&hook->lock);
	return failures;
}

void hook_free(struct hook *hook)
{
	int64_t deadline_ns = deadline_after(EXIT_TIMEOUT_NS);

	if (!hook)
		return;
	for (hook_reap(hook); hook->count && clock_ns(CLOCK_MONOTONIC) < deadline_ns;
	     hook_reap(hook))
		poll(NULL, 0, EXIT_POLL_MS);
	for (size_t i = 0; i < hook->count; i++)
		console_print("Leaving an --on-dump command running, as process %d.",
			      hook->running[i].pid);
	free(hook);
}

/* The command gets a process group of its own, so that Ctrl-C for iocap does not end an upload. */
static int spawn(pid_t *pid, char *const *words, char *const *environment)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int code;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	code = posix_spawn(pid, "/bin/sh", &actions, &attributes, words, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

static int start(const struct hook *hook, pid_t *pid, const char *dump_path, enum dump_kind kind,
		 const struct trouble *trouble)
{
	static const char *const kinds[] = {
		[DUMP_START] = "start", [DUMP_END] = "end", [DUMP_SIGNAL] = "signal"
	};
	const char *words[] = { "sh", "-c", hook->command, "iocap", dump_path, NULL };
	char ours[3][sizeof(trouble->description) + 32], **environment;
	size_t count = 0;
	int code;

	snprintf(ours[0], sizeof(ours[0]), "IOCAP_DUMP=%s", kinds[kind]);
	snprintf(ours[1], sizeof(ours[1]), "IOCAP_REASON=%s", trouble->reason);
	snprintf(ours[2], sizeof(ours[2]), "IOCAP_TRIGGER=%s", trouble->description);
	while (environ[count])
		count++;
	environment = calloc(count + ARRAY_SIZE(ours) + 1, sizeof(*environment));
	if (!environment)
		return ENOMEM;
	/* If a name is there twice, the shell takes the later value. */
	memcpy(environment, environ, count * sizeof(*environment));
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		environment[count + i] = ours[i];
	code = spawn(pid, (char *const *)words, environment);
	free(environment);
	return code;
}

/* The lock is not held while the command starts, because loading the shell may wait for a disk. */
void hook_run(struct hook *hook, const char *dump_path, enum dump_kind kind,
	      const struct trouble *trouble)
{
	struct child_command command = { 0 };
	bool has_room;
	int code = 0;

	hook_reap(hook);
	pthread_mutex_lock(&hook->lock);
	has_room = hook->count < MAX_COMMANDS;
	pthread_mutex_unlock(&hook->lock);
	if (!has_room)
		console_warn(
			"--on-dump is skipped for %s, since %d earlier commands have not ended",
			dump_path, MAX_COMMANDS);
	else if ((code = start(hook, &command.pid, dump_path, kind, trouble)))
		console_warn("cannot run the --on-dump command: %s", strerror(code));
	pthread_mutex_lock(&hook->lock);
	if (has_room && !code)
		hook->running[hook->count++] = command;
	else
		hook->failures++;
	pthread_mutex_unlock(&hook->lock);
}
