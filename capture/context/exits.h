/*
 * The kernel's last word on each thread that ends (taskstats). /proc alone would miss a command
 * that runs between two samples, or show its I/O as that of the shell that reaped it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/context/layout.h"
#include "formats/event.h"

struct thread_exit {
	uint32_t pid;
	uint32_t thread_group; /* 0 before Linux 5.19 */
	uint32_t user;
	uint64_t lifetime_ns;
	char name[PROCESS_NAME_BYTES];
	uint64_t counters[IO_COUNTERS]; /* each rounded down to a multiple of 1024 */
};

typedef void thread_exit_handler(void *arg, const struct thread_exit *ended);

/*
 * A socket to poll, or -1 where the kernel lacks taskstats or refuses, as it does in a container.
 */
int exits_listen(int root);
/* Passes on what is waiting. Returns false if the kernel had to drop some. */
bool exits_read(int socket, thread_exit_handler *handle, void *arg);
