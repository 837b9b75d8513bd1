#include "capture/ftrace/instance.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/system/process.h"

#define PREFIX "iocap-"
#define SIDE_SUFFIX "+waits"
#define PROBE_PREFIX "iocap_"
#define LOCK_TIMEOUT_NS (10 * NS_PER_S)
#define LOCK_RETRY_MS 10

int tracefs_failure(struct error *error, int code, const char *doing)
{
	const char *cure = "";

	if ((code == EACCES || code == EPERM) && geteuid())
		return error_set(error, code, "tracing needs root; run iocap with sudo");
	if (code == EACCES || code == EPERM)
		cure = "; lockdown=confidentiality, a security module or a container forbids "
		       "tracing";
	else if (code == EROFS)
		cure = "; run iocap outside the container, or remount tracefs writable";
	else if (code == ENOMEM)
		cure = "; ask for smaller buffers with -b";
	return error_set(error, code, "cannot %s in tracefs: %s%s", doing, strerror(code), cure);
}

static int use_if_tracefs(const char *path, const char *subfolder)
{
	char folder[PATH_MAX];
	size_t length = snprintf(folder, sizeof(folder), "%s%s/instances", path, subfolder);

	if (length >= sizeof(folder))
		return -ENAMETOOLONG;
	if (access(folder, W_OK))
		return -errno;
	*strrchr(folder, '/') = '\0';
	return tracefs_set_tracing_dir(folder) ? -ENOMEM : 0;
}

int tracefs_locate(const char *path, struct error *error)
{
	const char *mounted = path;
	int result;

	if (!path && tracefs_tracing_dir_is_mounted(false, &mounted) <= 0)
		return error_set(error, ENOENT,
				 "tracefs is not mounted; as root, run "
				 "`mount -t tracefs tracefs /sys/kernel/tracing`");
	result = use_if_tracefs(mounted, "");
	if (result == -ENOENT)
		result = use_if_tracefs(mounted, "/tracing");
	if (result == -ENOENT || result == -ENOTDIR)
		return error_set(error, ENOENT,
				 "%s is neither tracefs nor debugfs; give -r the place where one "
				 "is mounted, such as /sys/kernel/tracing",
				 mounted);
	return result ? tracefs_failure(error, -result, "create an instance") : 0;
}

char *tracefs_read(const char *file)
{
	return tracefs_instance_file_read(NULL, file, NULL);
}

size_t tracefs_cpu_count(void)
{
	char folder[32];
	size_t count = 0;

	do
		snprintf(folder, sizeof(folder), "per_cpu/cpu%zu", ++count);
	while (tracefs_dir_exists(NULL, folder));
	return MAX((long)count, sysconf(_SC_NPROCESSORS_CONF));
}

void instance_name(char name[static INSTANCE_NAME_BYTES], int attempt,
		   const struct targets *targets)
{
	size_t used = sprintf(name, PREFIX "%d-%d", getpid(), attempt);

	if (!targets) {
		sprintf(name + used, SIDE_SUFFIX);
		return;
	}
	for (size_t i = 0; i < targets->count && used + TARGET_NAME_BYTES < INSTANCE_NAME_BYTES;
	     i++)
		used += sprintf(name + used, "+%s", targets->list[i].name);
}

void probe_group_name(char name[static INSTANCE_NAME_BYTES], int attempt)
{
	sprintf(name, PROBE_PREFIX "%d_%d", getpid(), attempt);
}

/* A line of kprobe_events begins like "p:iocap_812_0/bio submit_bio_noacct". */
void probes_remove_orphaned(void)
{
	char *text = tracefs_read("kprobe_events"), *rest = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		char pid[16], attempt[16], event[64], name[INSTANCE_NAME_BYTES];

		if (sscanf(line, "%*[pr0-9]:" PROBE_PREFIX "%15[0-9]_%15[0-9]/%63s", pid, attempt,
			   event) != 3)
			continue;
		snprintf(name, sizeof(name), PREFIX "%s-%s" SIDE_SUFFIX, pid, attempt);
		if (tracefs_instance_exists(name))
			continue;
		snprintf(name, sizeof(name), "-:" PROBE_PREFIX "%s_%s/%s", pid, attempt, event);
		tracefs_instance_file_append(NULL, "kprobe_events", name);
	}
	free(text);
}

static bool is_iocaps(const char *name)
{
	int length = 0;

	sscanf(name, PREFIX "%*[0-9]-%*[0-9]+%n", &length);
	return length;
}

static bool names_target(const char *name, const struct targets *targets)
{
	while ((name = strchr(name, '+'))) {
		size_t length = strcspn(++name, "+");

		for (size_t i = 0; i < targets->count; i++)
			if (strlen(targets->list[i].name) == length &&
			    !memcmp(targets->list[i].name, name, length))
				return true;
	}
	return false;
}

struct visit {
	const struct targets *targets; /* NULL to remove the stale */
	int count;
};

/* A running iocap holds files of its instance open, so the kernel refuses to remove it. */
static int visit_instance(const char *name, void *arg)
{
	struct visit *visit = arg;
	struct tracefs_instance *instance =
		is_iocaps(name) ? tracefs_instance_alloc(NULL, name) : NULL;

	if (instance && !visit->targets)
		visit->count += !tracefs_instance_destroy(instance) && !strstr(name, SIDE_SUFFIX);
	else if (instance && names_target(name, visit->targets))
		visit->count += !tracefs_trace_off(instance);
	tracefs_instance_free(instance);
	return 0;
}

int instances_lock(int operation)
{
	int64_t deadline_ns = deadline_after(LOCK_TIMEOUT_NS);
	int fd = tracefs_instance_file_open(NULL, "instances", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && flock(fd, operation | LOCK_NB) && errno == EWOULDBLOCK &&
	       clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		poll(NULL, 0, LOCK_RETRY_MS);
	return fd;
}

int instances_remove_stale(void)
{
	int lock = instances_lock(LOCK_EX);
	struct visit visit = { NULL };

	tracefs_instances_walk(visit_instance, &visit);
	probes_remove_orphaned();
	close(lock);
	return visit.count;
}

int instances_stop(const struct targets *targets)
{
	struct visit visit = { targets };

	tracefs_instances_walk(visit_instance, &visit);
	return visit.count;
}
