/* The flight recorder keeps the latest events in memory, and writes them out at an incident. */
#pragma once

#include "capture/output/file_sink.h"
#include "capture/waits/waits.h"

struct recorder;

struct recorder_settings {
	uint64_t ring_bytes;
	int64_t latency_ns; /* 0 for no such trigger */
	int64_t wait_ns;    /* likewise */
	bool on_error;
	int64_t after_ns;
	uint64_t max_dumps;                 /* ignored if `keep` is set */
	uint64_t keep;                      /* 0 to remove no dump */
	const char *on_dump, *metrics_path; /* each may be NULL */
};

/* `files` says where dumps go, and is checked at once. sink_free() frees the recorder. */
int recorder_open(struct recorder **recorder, const struct recorder_settings *settings,
		  const struct file_sink_options *files, struct context *context,
		  struct error *error);
struct sink *recorder_sink(struct recorder *recorder);
/* The side stream must stop calling this listener before the recorder is freed. */
struct waits_listener recorder_waits_listener(struct recorder *recorder);
/* Each later dump has its part of this side stream. Any thread may call it. */
void recorder_add_waits(struct recorder *recorder, struct waits *waits);

/* Asks for a dump as if there were an incident at this time. One other thread may call it. */
void recorder_request(struct recorder *recorder, uint64_t time_ns);
/* Returns how many dumps have been written. Any thread may call it. */
unsigned recorder_dumps(struct recorder *recorder);
