/* A session owns the parts of one capture, and starts and stops them in the right order. */
#pragma once

#include "capture/ftrace/readers.h"
#include "capture/settings.h"
#include "capture/system/process.h"

/* The caller zeroes the session and sets `settings` and `targets`. */
struct session {
	const struct settings *settings;
	const struct targets *targets;
	size_t cpu_count;
	struct context *context;      /* NULL if the server takes none */
	struct context_output output; /* zeroed for a flight recorder, or with no context */
	struct sink *sink;
	struct file_sink *files;   /* the sink, if it is files */
	struct recorder *recorder; /* the sink, if it is a flight recorder */
	struct writer *writer;
	struct instance *instance;
	struct readers *readers;
	struct waits *waits; /* NULL without a side stream */
	struct child_command command;
	int64_t started_ns, stopped_ns;
};

/* Starts recording and the command. On failure, an old capture of that name is untouched. */
int session_start(struct session *session, struct error *error);
/* Switches recording off. writer_done_fd() becomes readable once all records are written. */
void session_stop(struct session *session);
/* Completes the context's files, once the writer is done. Returns the writer's failure, if any. */
int session_finish(struct session *session, struct error *error);
/* Leaves the kernel as it was found, even while the sink hangs. */
void session_leave_kernel(struct session *session);
void session_free(struct session *session);

/* The supervisor runs a capture, decides when it stops, and reports the result. */

/* Call tracefs_locate() first. Returns the exit status. */
int supervise_capture(const struct settings *settings, const struct targets *targets);
