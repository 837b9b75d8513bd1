/* Times in which events are known or thought to have gone missing. Zeroed is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct loss_log {
	struct loss_window {
		int64_t from_ns, to_ns;
	} windows[32];
	unsigned count;
};

/* When the log is full, the nearest window grows to take this one in. */
void loss_log_add(struct loss_log *log, int64_t from_ns, int64_t to_ns);
bool loss_log_overlaps(const struct loss_log *log, int64_t from_ns, int64_t to_ns);
