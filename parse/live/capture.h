/* The iocap that `ioparse live -d` starts. It never outlives ioparse. */
#pragma once

#include <sys/types.h>

#include "analyze/filter.h"
#include "base/error.h"

/* Set the first three in a zeroed struct. */
struct child_capture {
	struct filter_list devices;
	bool with_waits, with_stack;

	pid_t pid;    /* 0 unless it was started */
	int events;   /* the pipe from it */
	int messages; /* its standard error, which would garble the screen */
	bool is_stopped;
	char path[32]; /* names `events` as a trace */
};

/* Returns once iocap is tracing or has ended. The latter is a failure, which capture_end()
 * explains. */
int capture_start(struct child_capture *capture, struct error *error);
/* Asks iocap to send its last events and end. This does nothing if it was not started. */
void capture_stop(struct child_capture *capture);
/*
 * Stops iocap and waits until it has left the kernel. If iocap failed, this prints its messages and
 * fails too.
 */
int capture_end(struct child_capture *capture, struct error *error);
