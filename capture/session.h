/* One capture: its parts, how they are started, and how they are stopped. */
#pragma once

#include "capture/ftrace/readers.h"
#include "capture/process.h"
#include "capture/settings.h"

/* Zero it and set the first two. */
struct session {
	const struct settings *settings;
	const struct targets *targets;
	size_t cpu_count;
	struct context *context; /* NULL if nothing is written in a folder */
	struct sink *sink;
	struct files *files;       /* the sink, if it is files */
	struct recorder *recorder; /* the sink, if it is a flight recorder */
	struct writer *writer;
	struct instance *instance;
	struct readers *readers;
	struct command command;
	int64_t started_ns, stopped_ns;
};

/* Starts recording, and the command. If it fails, an earlier capture of that name is untouched. */
int session_start(struct session *session, struct error *error);
/* Switches recording off. The writer's bell rings when all that was recorded is written. */
void session_stop(struct session *session);
/* After that bell: completes the context's files. Returns the writer's failure, if any. */
int session_finish(struct session *session, struct error *error);
/* Leaves the kernel as it was found, even while the sink hangs. */
void session_leave_kernel(struct session *session);
void session_free(struct session *session);
