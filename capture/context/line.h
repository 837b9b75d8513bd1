/*
 * A line between the capture and a worker, on which nothing is ever said: the owner hangs up to ask
 * the worker to stop, and the worker hangs up when it has. Dying counts as hanging up.
 */
#pragma once

#include <stdint.h>

struct line {
	int owner, worker; /* its two ends, or -1 */
};

enum line_event {
	LINE_TIMEOUT,
	LINE_HUNG_UP,
	LINE_OTHER,
};

int line_open(struct line *line);
void line_free(struct line *line);
void line_hang_up(int end);

/* Waits for the far end to hang up, for `other` (or -1) to be readable, or for the deadline. */
enum line_event line_wait(int end, int other, int64_t deadline_ns);
