/* The flight recorder: keeps the latest events in memory, and writes them out at an incident. */
#pragma once

#include "capture/output/files.h"

struct recorder;

struct recorder_settings {
	uint64_t ring_bytes;
	int64_t latency_ns; /* 0 for no such trigger */
	bool on_error;
	int64_t after_ns;
	uint64_t most_dumps;
};

/* `files` says where dumps go, which is tried at once. The sink's `destroy` frees the recorder. */
int recorder_open(struct recorder **recorder, const struct recorder_settings *settings,
		  const struct files_options *files, struct context *context, struct error *error);
struct sink *recorder_sink(struct recorder *recorder);

/* Asks for a dump as if there were an incident at this time. One other thread may call it. */
void recorder_request(struct recorder *recorder, uint64_t time_ns);
/* How many dumps have been begun. Any thread may call it. */
unsigned recorder_dumps(struct recorder *recorder);
