/*
 * Turns events into records. The dispatcher keeps the clock, the threads and the devices, hands
 * each event to the tracker of its kind, and passes the trackers' records on to the views.
 */
#pragma once

#include "analyze/track/records.h"
#include "base/error.h"
#include "base/warnings.h"
#include "base/workers.h"

#define DEFAULT_MAX_IN_FLIGHT (1 << 21)
#define MAX_TRACE_DEVICES 16384
#define MAX_TRACE_PROCESSES (1 << 22)

struct dispatcher;
struct file_index;

struct dispatcher_options {
	struct warnings *warnings; /* must outlive the dispatcher */
	size_t max_in_flight;      /* 0 for DEFAULT_MAX_IN_FLIGHT */
	/* The callbacks add what the events do not say. Any of them may be NULL. */
	void *arg;
	void (*name_device)(void *arg, struct device *device);
	void (*describe_process)(void *arg, struct process *process, uint64_t clock_ns);
	const struct file_index *(*files)(void *arg); /* returns NULL if none were recorded */
	/* This is called once time zero is known, before any view is. A failure ends the pass. */
	int (*clock_started)(void *arg);
	/* This is told of each marked loss, before any snapshot at its end. */
	int (*events_lost)(void *arg, int64_t from_ns, int64_t to_ns);
};

struct dispatcher *dispatcher_create(const struct dispatcher_options *options);
void dispatcher_free(struct dispatcher *dispatcher);
int dispatcher_add_view(struct dispatcher *dispatcher, const struct view_ops *ops, void *view);

/*
 * From now on the views may be some batches behind the events, and run on the threads of `workers`
 * (may be NULL). Call dispatcher_sync() before touching anything that a view reads or writes.
 */
void dispatcher_let_views_lag(struct dispatcher *dispatcher, struct workers *workers);
/*
 * Returns when the views have consumed every record. Trackers call this before they change what
 * views can see of a device, a process or the totals.
 */
void dispatcher_sync(struct dispatcher *dispatcher);
/* Works like jobs_poll_idle(). Unlike a sync, it has no effect on what the views are given. */
bool dispatcher_poll_idle(struct dispatcher *dispatcher);

/* Events must come in time order. Unless they may lag, the views have all records on return. */
int dispatcher_feed(struct dispatcher *dispatcher, const struct event *events, size_t count,
		    struct error *error);
/* Gives a snapshot to the views that are due one, without waiting for the next event. */
int dispatcher_snapshot(struct dispatcher *dispatcher);
/*
 * Says that every kind of event was recorded, and none came, until this time on the trace's own
 * clock. A disk that hangs falls silent, so the trace grows that long if anything is in flight.
 */
void dispatcher_wait_until(struct dispatcher *dispatcher, uint64_t clock_ns);
/* Ends all that is in flight, as unfinished or lost, and adds the warnings about loss. */
int dispatcher_finish(struct dispatcher *dispatcher);

/* These last as long as the dispatcher. */
const struct trace_totals *dispatcher_totals(const struct dispatcher *dispatcher);
const struct trace_devices *dispatcher_devices(const struct dispatcher *dispatcher);
/* Returns NULL past the last process. */
const struct process *dispatcher_process(const struct dispatcher *dispatcher, size_t index);
