/* Adds threads' waits to a Perfetto timeline, with flows from what woke them. */
#pragma once

#include "analyze/track/records.h"
#include "base/map.h"
#include "base/output.h"

#define MAX_RECENT_REQUESTS 4096

/* Set `output` and `has_events`, and zero the rest. */
struct wait_tracks {
	struct output *output;
	bool *has_events;   /* whether the next event needs a comma before it */
	struct map threads; /* from a pid to the process that its track is named after */
	uint64_t flow_count;
	struct request_lane {
		uint64_t id;
		uint32_t pid, tid;
	} recent[MAX_RECENT_REQUESTS];
};

/* Says where a request's slices were drawn. */
static inline void wait_tracks_note_request(struct wait_tracks *tracks, struct request_lane lane)
{
	tracks->recent[lane.id % MAX_RECENT_REQUESTS] = lane;
}

int wait_tracks_write(struct wait_tracks *tracks, const struct wait *wait);
void wait_tracks_free(struct wait_tracks *tracks);
