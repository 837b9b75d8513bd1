/* Says which I/O the user asked about. It applies to records, as the tracker needs every event. */
#pragma once

#include "analyze/track/lifecycle.h"

#define FILTER_MAX_VALUES 64

/* Within a field any value may match; an empty field matches all. Strings belong to the caller. */
struct filter {
	bool narrows; /* false if it selects everything */
	struct filter_list {
		const char *values[FILTER_MAX_VALUES];
		unsigned count;
	} devices, names; /* "8,0" or "sda", a partition too; process names or shell patterns */
	struct filter_list cgroups; /* patterns for cgroup_matches() */
	uint32_t pids[FILTER_MAX_VALUES];
	unsigned pid_count;
	unsigned ops;     /* a bit for each enum op */
	int64_t start_ns; /* 0 if open */
	int64_t end_ns;   /* INT64_MAX if open */
};

#define FILTER_EVERYTHING ((struct filter){ .end_ns = INT64_MAX })

/* Returns whether the device, or one of its partitions seen so far, was asked for. */
bool filter_selects_device(const struct filter *filter, const struct device *device);
bool filter_selects_process(const struct filter *filter, const struct process *process);
/* This tests everything but the time window. */
bool filter_selects_io(const struct filter *filter, const struct device *device,
		       const struct origin *origin, const struct process *process, enum op op);

static inline bool filter_names_processes(const struct filter *filter)
{
	return filter->names.count || filter->cgroups.count || filter->pid_count;
}

/* Returns whether the filter leaves out part of what a device was doing at any one time. */
static inline bool filter_is_partial(const struct filter *filter)
{
	return filter_names_processes(filter) || filter->ops;
}

static inline bool filter_selects_time(const struct filter *filter, int64_t time_ns)
{
	return time_ns >= filter->start_ns && time_ns <= filter->end_ns;
}

/* A request's time is its end or, while it is in flight, its latest event. */
static inline bool filter_selects_request(const struct filter *filter,
					  const struct request *request)
{
	int64_t time_ns =
		request->ended_ns != TIME_ABSENT ? request->ended_ns : request->last_event_ns;

	return !filter->narrows || (filter_selects_time(filter, time_ns) &&
				    filter_selects_io(filter, request->device, &request->origin,
						      request->process, request->op));
}

/* A bio's time is its end or, while it is in flight, its Q. */
static inline bool filter_selects_bio(const struct filter *filter, const struct bio *bio)
{
	return !filter->narrows ||
	       (filter_selects_time(filter, bio->ended_ns != TIME_ABSENT ? bio->ended_ns
									 : bio->queued_ns) &&
		filter_selects_io(filter, bio->device, &bio->origin, bio->process, bio->op));
}
