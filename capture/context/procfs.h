/* These read what /proc says of a process or thread. Each returns false once that has gone. */
#pragma once

#include <limits.h>

#include "base/map.h"
#include "capture/system/sysroot.h"
#include "formats/context/layout.h"
#include "formats/event.h"

#define UNKNOWN_USER UINT32_MAX

struct task_status {
	char name[PROCESS_NAME_BYTES]; /* as block events give it */
	uint64_t start_ticks;          /* tells apart two holders of one pid */
	bool is_kernel_thread;
};

/* A process's counters include its ended threads and the children that it has reaped. */
bool procfs_process_io(int root, uint32_t pid, uint64_t counters[IO_COUNTERS]);
/* A thread's counters are only its own. */
bool procfs_thread_io(int root, uint32_t pid, uint32_t thread, uint64_t counters[IO_COUNTERS]);
bool procfs_thread_status(int root, uint32_t pid, uint32_t thread, struct task_status *status);

/* Returns the effective user, or UNKNOWN_USER. */
uint32_t procfs_user(int root, uint32_t pid);
/* Finds the cgroup that controls the process's block I/O, or gives an empty string. */
void procfs_cgroup(int root, uint32_t pid, char path[PATH_MAX]);

/*
 * Returns the user's name in /etc/passwd or else the number, and NULL for UNKNOWN_USER. Directory
 * services are not asked, because they can hang and cannot be linked statically. `cache` owns the
 * name.
 */
const char *user_name(int root, struct map *cache, uint32_t user);
