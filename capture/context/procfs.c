#include "capture/context/procfs.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#define FIELDS_FROM_STATE_TO_FLAGS 6
#define FIELDS_FROM_STATE_TO_MAJOR_FAULTS 9
#define FIELDS_FROM_STATE_TO_THREAD_COUNT 17
#define FIELDS_FROM_STATE_TO_START_TIME 19
#define KERNEL_THREAD_FLAG 0x200000

static bool parse_io(const char *text, uint64_t counters[IO_COUNTERS])
{
	for (int i = 0; i < IO_COUNTERS; i++) {
		text = strchr(text, ':');
		if (!text || !parse_numbers(++text, &counters[i], 1))
			return false;
	}
	return true;
}

bool procfs_process_io(int root, uint32_t pid, uint64_t counters[IO_COUNTERS])
{
	char text[512];

	sysroot_read(root, text, sizeof(text), "proc/%u/io", pid);
	return parse_io(text, counters);
}

bool procfs_thread_io(int root, uint32_t pid, uint32_t thread, uint64_t counters[IO_COUNTERS])
{
	char text[512];

	sysroot_read(root, text, sizeof(text), "proc/%u/task/%u/io", pid, thread);
	return parse_io(text, counters);
}

/* `fields` begins with the space before the first. */
static bool parse_field(const char *fields, int skipped, uint64_t *number)
{
	for (int i = 0; i < skipped && fields && *fields; i++)
		fields = strchr(fields + 1, ' ');
	return fields && parse_numbers(fields, number, 1);
}

bool procfs_thread_status(int root, uint32_t pid, uint32_t thread, struct task_status *status)
{
	char text[1024], *name, *field;
	uint64_t flags;

	sysroot_read(root, text, sizeof(text), "proc/%u/task/%u/stat", pid, thread);
	name = strchr(text, '(');
	field = strrchr(text, ')');
	if (!name || !field || field < name)
		return false;
	*field++ = '\0';
	/* /proc appends a worker's latest job to its name: "kworker/u8:2-flush-8:0". */
	if (!strncmp(++name, "kworker/", strlen("kworker/")) && strchr(name, ':'))
		*(strchr(name, ':') + strcspn(strchr(name, ':'), "-+")) = '\0';
	*status = (struct task_status){ 0 };
	memcpy(status->name, name, strnlen(name, sizeof(status->name) - 1));
	status->is_kernel_thread = parse_field(field, FIELDS_FROM_STATE_TO_FLAGS, &flags) &&
				   flags & KERNEL_THREAD_FLAG;
	parse_field(field, FIELDS_FROM_STATE_TO_MAJOR_FAULTS, &status->major_faults);
	parse_field(field, FIELDS_FROM_STATE_TO_THREAD_COUNT, &status->thread_count);
	return parse_field(field, FIELDS_FROM_STATE_TO_START_TIME, &status->start_ticks);
}

uint32_t procfs_user(int root, uint32_t pid)
{
	uint64_t users[2]; /* real, effective */
	char text[1024];
	const char *line;

	sysroot_read(root, text, sizeof(text), "proc/%u/status", pid);
	line = strstr(text, "\nUid:");
	if (!line || parse_numbers(line + strlen("\nUid:"), users, 2) != 2)
		return UNKNOWN_USER;
	return (uint32_t)users[1];
}

uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	uint64_t number = 0;

	if (found)
		parse_numbers(found + strlen(label), &number, 1);
	return number;
}

uint32_t procfs_last_pid(int root)
{
	char text[128];

	sysroot_read(root, text, sizeof(text), "proc/loadavg");
	return (uint32_t)number_after(strrchr(text, ' ') ?: "", " ");
}

bool procfs_is_process(int root, uint32_t pid)
{
	char text[256];

	sysroot_read(root, text, sizeof(text), "proc/%u/status", pid);
	return number_after(text, "\nTgid:") == pid;
}

struct process_memory procfs_memory(int root, uint32_t pid)
{
	struct process_memory memory;
	char text[4096];

	sysroot_read(root, text, sizeof(text), "proc/%u/status", pid);
	memory.swap_bytes = number_after(text, "\nVmSwap:") * 1024;
	memory.anonymous_bytes = number_after(text, "\nRssAnon:") * 1024 + memory.swap_bytes;
	return memory;
}

void procfs_role(int root, uint32_t pid, char role[static ROLE_BYTES])
{
	char title[512];

	sysroot_read(root, title, sizeof(title), "proc/%u/cmdline", pid);
	role_from_title(title, role);
}

void procfs_cgroup(int root, uint32_t pid, char path[PATH_MAX])
{
	char text[2 * PATH_MAX], *rest = text, *line;

	path[0] = '\0';
	sysroot_read(root, text, sizeof(text), "proc/%u/cgroup", pid);
	while ((line = strsep(&rest, "\n"))) {
		const char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line && (strstr(controllers, "blkio") || (!controllers[0] && !path[0])))
			snprintf(path, PATH_MAX, "%s", line);
	}
}

static char *find_user_name(int root, uint32_t user)
{
	FILE *stream = sysroot_open_stream(root, "etc/passwd");
	struct passwd entry, *found;
	char strings[4096], *name = NULL;

	while (stream && !name && !fgetpwent_r(stream, &entry, strings, sizeof(strings), &found))
		if (entry.pw_uid == user)
			name = strdup(entry.pw_name);
	if (stream)
		fclose(stream);
	if (!name && asprintf(&name, "%u", user) < 0)
		return NULL;
	return name;
}

const char *user_name(int root, struct map *cache, uint32_t user)
{
	char *name = map_get(cache, user);

	if (name || user == UNKNOWN_USER)
		return name;
	name = find_user_name(root, user);
	if (name && map_put(cache, user, name)) {
		free(name);
		return NULL;
	}
	return name;
}
