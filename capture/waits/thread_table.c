/* Follows each thread's name, process and cgroup, so that they are known after it has gone. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "capture/context/procfs.h"
#include "capture/waits/machine.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc
#define CLONE_FLAG_INTO_CGROUP 0x200000000
#define STATUS_BYTES 8192

static const char *pooled_path(struct thread_table *table, const char *path)
{
	if (!*path || table->pool->names.by_hash.count >= 4 * MAX_POOLED)
		return NULL;
	return string_pool_add(&table->pool->names, path);
}

const char *thread_table_add_cgroup(struct thread_table *table, uint64_t id, const char *path)
{
	const char *copy = pooled_path(table, path);

	if (copy && table->cgroups.count < 4 * MAX_POOLED)
		map_put(&table->cgroups, id, (void *)copy);
	return copy;
}

/* A cgroup's id is the inode number of its folder. */
static void add_cgroups_under(struct thread_table *table, DIR *folder, char path[static PATH_MAX])
{
	size_t length = strlen(path);
	const struct dirent *entry;
	struct stat status;

	if (folder && !fstat(dirfd(folder), &status))
		thread_table_add_cgroup(table, status.st_ino, length ? path : "/");
	while (folder && (entry = readdir(folder))) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, "..") ||
		    snprintf(path + length, PATH_MAX - length, "/%s", entry->d_name) >=
			    (int)(PATH_MAX - length))
			continue;
		add_cgroups_under(table, sysroot_open_folder(dirfd(folder), "%s", entry->d_name),
				  path);
	}
	path[length] = '\0';
	close_folder(folder);
}

static void add_mounted_cgroups(struct thread_table *table)
{
	FILE *stream = sysroot_open_stream(table->root, "proc/self/mountinfo");
	char *line = NULL, place[256], path[PATH_MAX] = "";
	size_t size = 0;

	while (stream && !table->cgroups.count && getline(&line, &size, stream) > 0) {
		const char *type = strstr(line, table->hierarchy ? " - cgroup " : " - cgroup2 ");

		if (type && (!table->hierarchy || strstr(type, "blkio")) &&
		    sscanf(line, "%*u %*u %*s / /%255s", place) == 1)
			add_cgroups_under(table, sysroot_open_folder(table->root, "%s", place),
					  path);
	}
	free(line);
	if (stream)
		fclose(stream);
}

void thread_table_begin(struct thread_table *table)
{
	char text[2 * PATH_MAX], *rest = text, *line;
	struct stat status;

	table->has_proc = fstatat(table->root, "proc/self/ns/pid", &status, 0) ||
			  status.st_ino == INITIAL_PID_NAMESPACE;
	sysroot_read(table->root, text, sizeof(text), "proc/self/cgroup");
	while ((line = strsep(&rest, "\n"))) {
		uint32_t hierarchy = strtoul(strsep(&line, ":"), NULL, 10);

		if (line && strstr(strsep(&line, ":"), "blkio"))
			table->hierarchy = hierarchy;
	}
	add_mounted_cgroups(table);
	if (!table->cgroups.count)
		thread_table_add_cgroup(table, 1, "/");
}

static uint64_t status_number(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static void read_cgroup(struct thread_table *table, struct side_thread *thread)
{
	char path[PATH_MAX] = "";

	if (table->has_proc)
		procfs_cgroup(table->root, thread->pid, path);
	thread->cgroup = pooled_path(table, path);
}

static void read_identity(struct thread_table *table, struct side_thread *thread)
{
	struct task_status status;
	char text[1024];

	if (!table->has_proc ||
	    !procfs_thread_status(table->root, thread->pid, thread->pid, &status))
		return;
	memcpy(thread->name, status.name, sizeof(thread->name));
	thread->is_kernel = status.is_kernel_thread;
	sysroot_read(table->root, text, sizeof(text), "proc/%u/status", thread->pid);
	thread->tgid = status_number(text, "\nTgid:");
	read_cgroup(table, thread);
}

static struct traced_thread *add(struct thread_table *table, struct side_thread identity)
{
	struct traced_thread *thread = identity.pid ? malloc(sizeof(*thread)) : NULL;

	if (!thread || map_put(&table->threads, identity.pid, thread)) {
		free(thread);
		return NULL;
	}
	*thread = (struct traced_thread){ identity };
	return thread;
}

struct traced_thread *thread_table_get(struct thread_table *table, uint32_t pid)
{
	struct traced_thread *thread = map_get(&table->threads, pid);

	if (unlikely(!thread) && (thread = add(table, (struct side_thread){ .pid = pid })))
		read_identity(table, &thread->identity);
	return thread;
}

void thread_table_fork(struct thread_table *table, const struct traced_thread *parent, uint32_t pid,
		       uint64_t clone_flags)
{
	struct side_thread child = parent ? parent->identity : (struct side_thread){ 0 };

	child.pid = pid;
	if (!(clone_flags & CLONE_THREAD))
		child.tgid = pid;
	/* No tracepoint tells where such a child was put. */
	if (clone_flags & CLONE_FLAG_INTO_CGROUP)
		read_cgroup(table, &child);
	thread_table_remove(table, pid);
	add(table, child);
}

void thread_table_move(struct thread_table *table, struct traced_thread *thread, const char *cgroup)
{
	thread->identity.cgroup = cgroup;
	for (size_t i = 0; i < table->threads.capacity; i++) {
		struct traced_thread *other = table->threads.slots[i].value;

		if (other && other->identity.tgid == thread->identity.pid)
			other->identity.cgroup = cgroup;
	}
}

void thread_table_remove(struct thread_table *table, uint32_t pid)
{
	free(map_remove(&table->threads, pid));
}

void thread_table_free(struct thread_table *table)
{
	map_free(&table->threads, free);
	map_free(&table->cgroups, NULL);
}

/* Returns one more than the times that the thread has slept, or 0 if it is not in state D. */
static uint64_t sleep_count(int root, uint32_t pid)
{
	char text[STATUS_BYTES];

	sysroot_read(root, text, sizeof(text), "proc/%u/status", pid);
	return strstr(text, "\nState:\tD") ? 1 + status_number(text, "\nvoluntary_ctxt_switches:")
					   : 0;
}

/* The kernel formats stat much faster than status, and most threads need no more. */
static bool is_in_state_d(int root, uint32_t pid)
{
	char text[128];
	const char *end_of_name;

	sysroot_read(root, text, sizeof(text), "proc/%u/task/%u/stat", pid, pid);
	end_of_name = strrchr(text, ')');
	return end_of_name && !strncmp(end_of_name, ") D", strlen(") D"));
}

void sleepers_find(struct sleepers *sleepers, int root)
{
	DIR *processes = sysroot_open_folder(root, "proc");

	for (uint32_t process; next_numbered_entry(processes, &process);) {
		DIR *threads = sysroot_open_folder(root, "proc/%u/task", process);

		for (struct sleeper found; next_numbered_entry(threads, &found.pid);)
			if (is_in_state_d(root, found.pid) &&
			    (found.switches = sleep_count(root, found.pid)) &&
			    !array_reserve(sleepers->list, sleepers->capacity, sleepers->count + 1))
				sleepers->list[sleepers->count++] = found;
		close_folder(threads);
	}
	close_folder(processes);
}

void sleepers_confirm(struct sleepers *sleepers, int root)
{
	size_t kept = 0;

	for (size_t i = 0; i < sleepers->count; i++)
		if (sleep_count(root, sleepers->list[i].pid) == sleepers->list[i].switches)
			sleepers->list[kept++] = sleepers->list[i];
	sleepers->count = kept;
}
