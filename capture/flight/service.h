/* These parts let a flight recorder run unattended: --keep, --on-dump and --metrics. */
#pragma once

#include "analyze/track/lifecycle.h"
#include "capture/flight/incident.h"
#include "capture/output/folder.h"
#include "capture/system/targets.h"

/* A longer NAME is cut, to leave room in a file's name for the time and the suffix. */
#define MAX_DUMP_STEM_BYTES 200

/*
 * Retention removes the oldest dumps. It lists the files that it has written in the folder's
 * .NAME.dumps.json, so that it knows them after a restart, and it removes nothing else.
 */
struct retention;

/* Returns NULL if memory runs out. */
struct retention *retention_create(const struct output_folder *folder, const char *name,
				   size_t keep);
void retention_free(struct retention *retention);
/* Adds the files made through `folder` as the newest dump, and removes the dumps beyond `keep`. */
void retention_add(struct retention *retention, struct output_folder *folder);

/*
 * A hook runs the user's command for each dump, and never waits for it. One thread may run commands
 * while another reaps them.
 */
struct hook;

/* `command` must outlive the hook. Returns NULL if memory runs out. */
struct hook *hook_create(const char *command);
/* Gives running commands a few seconds, and then leaves them running. */
void hook_free(struct hook *hook);
void hook_run(struct hook *hook, const char *dump_path, enum dump_kind kind,
	      const struct trouble *trouble);
/* Reaps the commands that have ended. Returns how many have failed so far. */
uint64_t hook_reap(struct hook *hook);

/*
 * Metrics are written as Prometheus text by a thread of their own, since their disk may stall. One
 * thread calls the functions below.
 */
struct metrics;

/* Everything pointed to must outlive the metrics. */
struct metrics_options {
	const char *path;
	const char *name; /* tells this recorder's series from those of others */
	const struct targets *targets;
};

struct recorder_status {
	uint64_t now_ns; /* on the trace's clock; every event up to here is counted */
	uint64_t events, lost_events;
	uint64_t incidents, dumps, failed_dumps, failed_commands;
	bool is_in_incident;
};

/* Writes the file at once, so that a wrong path is an error, and starts the thread. */
int metrics_open(struct metrics **metrics, const struct metrics_options *options,
		 struct error *error);

/* Writes the file a last time, to say that the recorder has stopped. */
void metrics_free(struct metrics *metrics);

/* Counts a request that has ended. */
void metrics_add_ended(struct metrics *metrics, const struct request *request);
/* Counts a request that is in flight, for the next metrics_publish() only. */
void metrics_add_in_flight(struct metrics *metrics, const struct request *request, int64_t age_ns);
/* Hands the figures to the thread. */
void metrics_publish(struct metrics *metrics, const struct recorder_status *status);
