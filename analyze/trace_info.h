/* All that a view may know of the trace besides its records. It changes only between batches. */
#pragma once

#include "analyze/filter.h"
#include "analyze/stats/interval_union.h"
#include "analyze/track/records.h"
#include "base/units.h"
#include "base/warnings.h"

#define NS_PER_DAY (86400 * NS_PER_S)

struct trace_info {
	const char *const *names; /* of the trace, as the user typed them */
	size_t name_count;
	struct filter filter;   /* its window is placed before the first batch */
	bool has_start;         /* whether the user gave --start */
	bool time_of_day;       /* whether the user gave -t */
	int64_t zero_of_day_ns; /* time zero, from midnight; negative while unknown */
	struct meta *meta;      /* the capture's .meta.json and side files, or NULL */
	struct warnings *warnings;
	const struct trace_totals *totals;
	const struct trace_devices *devices;
	struct interval_union losses; /* see analyze/losses.h */
};

void device_add_facts(struct device *device, const struct meta *meta);

static inline size_t info_device_count(const struct trace_info *info)
{
	return info->devices->count;
}

static inline const struct device *info_device(const struct trace_info *info, size_t index)
{
	return info->devices->list[index];
}

/* The window is the part of the trace that the filter selects. Rates are divided by its length. */
static inline int64_t info_window_end(const struct trace_info *info)
{
	return MAX(MIN(info->filter.end_ns, info->totals->duration_ns), 0);
}

static inline int64_t info_window_start(const struct trace_info *info)
{
	return MIN(info->filter.start_ns, info_window_end(info));
}

/* Returns seconds east of UTC: the captured machine's if known, else this one's. */
int32_t info_utc_offset(const struct trace_info *info);
/* These two need the wall clock to be known. The label is "03:00:15.250", as --start reads it. */
int64_t info_since_midnight(const struct trace_info *info, int64_t time_ns);
struct label info_time_of_day(const struct trace_info *info, int64_t time_ns);

/* Returns what a table's `zero_of_day_ns` takes. */
static inline const int64_t *info_zero_of_day(const struct trace_info *info)
{
	return info->time_of_day ? &info->zero_of_day_ns : NULL;
}

/* Plain iosnoop prints latencies but no times. This is known only once the trace has been read. */
static inline bool info_has_times(const struct trace_info *info)
{
	return !warnings_have(info->warnings, "no-times");
}

/* Returns the length of the window, or 0 if rates are unknown. */
static inline int64_t info_window_length(const struct trace_info *info)
{
	return info_has_times(info) ? info_window_end(info) - info_window_start(info) : 0;
}
