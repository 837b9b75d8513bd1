/* These read what /proc says of a process or thread. Each returns false once that has gone. */
#pragma once

#include <limits.h>

#include "base/map.h"
#include "capture/system/sysroot.h"
#include "formats/context/layout.h"
#include "formats/event.h"

#define UNKNOWN_USER UINT32_MAX
#define ROLE_BYTES 64

struct task_status {
	char name[PROCESS_NAME_BYTES]; /* as block events give it */
	uint64_t start_ticks;          /* tells apart two holders of one pid */
	uint64_t major_faults;
	uint64_t thread_count; /* of its process */
	bool is_kernel_thread;
};

struct process_memory {
	uint64_t anonymous_bytes; /* in memory or in swap */
	uint64_t swap_bytes;
};

/* A process's counters include its ended threads and the children that it has reaped. */
bool procfs_process_io(int root, uint32_t pid, uint64_t counters[IO_COUNTERS]);
/* A thread's counters are only its own. */
bool procfs_thread_io(int root, uint32_t pid, uint32_t thread, uint64_t counters[IO_COUNTERS]);
bool procfs_thread_status(int root, uint32_t pid, uint32_t thread, struct task_status *status);

/* Returns the ID that the kernel last gave to a process or thread, or 0. */
uint32_t procfs_last_pid(int root);
/* /proc lists only processes, but it has a folder for every thread too. */
bool procfs_is_process(int root, uint32_t pid);

/* Returns the effective user, or UNKNOWN_USER. */
uint32_t procfs_user(int root, uint32_t pid);
/* Gives zeros for a kernel thread, or a process that has gone. */
struct process_memory procfs_memory(int root, uint32_t pid);
/* Finds the cgroup that controls the process's block I/O, or gives an empty string. */
void procfs_cgroup(int root, uint32_t pid, char path[PATH_MAX]);

/*
 * Finds the role in a process's title, such as "postgres: checkpointer", or gives an empty string.
 * The rest of a command line may hold secrets, users' names, addresses or queries, so a role is
 * made only of the program's name and of words that roles.c lists.
 */
void role_from_title(const char *title, char role[static ROLE_BYTES]);
/* Reads the title. This takes the process's mmap lock, and may bring a page back from swap. */
void procfs_role(int root, uint32_t pid, char role[static ROLE_BYTES]);

/* Returns the number that follows the label in the text, or 0. */
uint64_t number_after(const char *text, const char *label);

/*
 * Returns the user's name in /etc/passwd or else the number, and NULL for UNKNOWN_USER. Directory
 * services are not asked, because they can hang and cannot be linked statically. `cache` owns the
 * name.
 */
const char *user_name(int root, struct map *cache, uint32_t user);
