/*
 * The child process that writes NAME.files.jsonl. FIEMAP can wait for the very disk that has hung,
 * in a sleep that no signal ends, and a process cannot exit while one of its threads is in that.
 */
#pragma once

#include <sys/types.h>

#include "capture/context/devices.h"
#include "capture/context/journal.h"

struct scanner {
	pid_t pid; /* 0 unless it runs */
	int line;
};

struct scanner_options {
	int root;
	const struct device_list *devices;
	struct journal *journal;
	int64_t start_wall_ns; /* of the capture */
};

int scanner_start(struct scanner *scanner, const struct scanner_options *options);

/* Asks it to take a last look and end. Both calls do nothing if it does not run. */
void scanner_ask_to_stop(const struct scanner *scanner);
/* Returns false if it died, or had not ended by the deadline and was killed. */
bool scanner_wait(struct scanner *scanner, int64_t deadline_ns);
