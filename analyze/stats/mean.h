/* Holds the mean of spans of time whose distribution is not needed. A zeroed one is empty. */
#pragma once

#include <math.h>
#include <stdint.h>

struct mean_time {
	double sum_ns; /* a deep queue over a long trace would overflow an integer */
	uint64_t count;
};

/* Ignores a negative span, such as TIME_ABSENT. */
static inline void mean_time_add(struct mean_time *mean, int64_t span_ns)
{
	if (span_ns >= 0) {
		mean->sum_ns += span_ns;
		mean->count++;
	}
}

static inline void mean_time_merge(struct mean_time *mean, const struct mean_time *other)
{
	mean->sum_ns += other->sum_ns;
	mean->count += other->count;
}

/* Returns NAN if the mean is empty. */
static inline double mean_time_ns(const struct mean_time *mean)
{
	return mean->count ? mean->sum_ns / mean->count : NAN;
}
