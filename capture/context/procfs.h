/* What /proc says of a process or thread. Each call returns false once that has gone. */
#pragma once

#include <limits.h>

#include "base/map.h"
#include "capture/context/sysroot.h"
#include "formats/context/layout.h"
#include "formats/event.h"

#define UNKNOWN_USER UINT32_MAX

struct task_status {
	char name[PROCESS_NAME_BYTES]; /* as block events give it */
	uint64_t start_ticks;          /* tells apart two holders of one pid */
	bool is_kernel_thread;
};

/* Includes its threads that have ended, and the children that it has reaped. */
bool procfs_process_io(int root, uint32_t pid, uint64_t counters[IO_COUNTERS]);
/* The thread's own. */
bool procfs_thread_io(int root, uint32_t pid, uint32_t thread, uint64_t counters[IO_COUNTERS]);
bool procfs_thread_status(int root, uint32_t pid, uint32_t thread, struct task_status *status);

/* The effective user, or UNKNOWN_USER. */
uint32_t procfs_user(int root, uint32_t pid);
/* The cgroup that controls its block I/O, or an empty string. */
void procfs_cgroup(int root, uint32_t pid, char path[PATH_MAX]);

/*
 * The user's name in /etc/passwd, or else the number; NULL for UNKNOWN_USER. Directory services are
 * not asked: they can hang, and cannot be linked statically. `cache` owns the name.
 */
const char *user_name(int root, struct map *cache, uint32_t user);
