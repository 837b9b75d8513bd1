/* Follows each bio and request through its events, and tells listeners what became of it. */
#pragma once

#include <stddef.h>

#include "analyze/track/records.h"
#include "base/error.h"
#include "base/warnings.h"

#define TRACKER_DEFAULT_CAP (1 << 21) /* requests in flight */
#define TRACKER_MAX_DEVICES 16384
#define TRACKER_MAX_PROCESSES (1 << 22)

struct tracker;

/*
 * Any callback may be NULL. Each returns 0, or a negative errno that ends the analysis.
 * Listeners hear everything, in time order, and apply the user's filter themselves.
 */
struct tracker_listener {
	void *arg;
	/* Its Q. */
	int (*bio_queued)(void *arg, const struct bio *bio);
	/* Once for each Q, after request_ended for the last of its pieces. */
	int (*bio_ended)(void *arg, const struct bio *bio);
	/* Each D. It is the first if `requeues` is 0 or issued_ns equals last_issued_ns. */
	int (*request_issued)(void *arg, const struct request *request);
	/* Each R, at last_event_ns. `stage` is still what it was before. */
	int (*request_requeued)(void *arg, const struct request *request);
	/* Once for each request, whatever its outcome, unless it was merged into another. */
	int (*request_ended)(void *arg, const struct request *request);
	/*
	 * Called before the first event at or after *alarm_ns is tracked, with that event's time.
	 * It must move *alarm_ns past `now_ns`. This is how a view closes an interval.
	 */
	int (*alarm)(void *arg, int64_t now_ns);
	const int64_t *alarm_ns;

	/*
	 * For a listener that sorts events by request. Only the last
	 * listener to set these hears them.
	 */
	/*
	 * Every event, notes too, after all that it caused. `id` is the request that took it, or 0.
	 */
	int (*event_tracked)(void *arg, const struct event *event, uint64_t id);
	/* `absorbed` is gone, and gets no request_ended. */
	int (*request_merged)(void *arg, const struct request *absorbed,
			      const struct request *into);
	int (*request_split)(void *arg, const struct request *front, const struct request *rest);
};

/* Lets the caller add what the events do not say. Either callback may be NULL. */
struct tracker_options {
	struct warnings *warnings; /* required; must outlive the tracker */
	size_t cap;                /* 0 for TRACKER_DEFAULT_CAP */
	void *arg;
	void (*name_device)(void *arg, struct device *device); /* fills in its names */
	uint32_t (*thread_group)(void *arg, uint32_t pid);     /* 0 if unknown */
};

struct tracker *tracker_create(const struct tracker_options *options);
void tracker_free(struct tracker *tracker);

/* The listener is copied. Listeners are called in the order in which they were added. */
int tracker_listen(struct tracker *tracker, const struct tracker_listener *listener);

int tracker_add_view(struct tracker *tracker, const struct view_ops *ops, void *view);
const struct device_list *tracker_devices(const struct tracker *tracker);

int tracker_feed(struct tracker *tracker, const struct event *events, size_t count,
		 struct error *error);
/*
 * Every kind of event was recorded, and none came, until this time on the trace's own clock. If
 * anything is in flight the trace is made that much longer, since a disk that hangs falls silent.
 */
void tracker_wait_until(struct tracker *tracker, uint64_t clock_ns);
/* Ends all that is in flight, as unfinished or lost, and adds the warnings about loss. */
int tracker_finish(struct tracker *tracker);

/* The pointer lasts as long as the tracker, and what it shows is kept up to date. */
const struct trace_totals *tracker_totals(const struct tracker *tracker);
size_t tracker_device_count(const struct tracker *tracker);
const struct device *tracker_device(const struct tracker *tracker, size_t index);
size_t tracker_process_count(const struct tracker *tracker);
const struct process *tracker_process(const struct tracker *tracker, size_t index);

/* Walks a device's requests in flight, oldest first. Feeding the tracker ends the walk. */
const struct request *tracker_oldest(const struct device *device);
const struct request *tracker_next_oldest(const struct request *request);
/*
 * Whether a request in flight would be judged lost if the trace ended now. Views that show time
 * in flight as it passes should leave these out, or one missing C reads as a disk that is busy for
 * ever.
 */
bool tracker_suspects_lost(const struct tracker *tracker, const struct request *request);
